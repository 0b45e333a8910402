"""The keywords of the Python API, as overrides."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import gymnasium

from rlbench import registry
from rlbench.config import compose
from rlbench.config.command import folders_of, read_command
from rlbench.config.from_environment import USERS_KEYS
from rlbench.config.overrides import GROUPS, Exact
from rlbench.envs.backends import instances
from rlbench.envs.native.user import Simulator
from rlbench.errors import InputError
from rlbench.usercode import arguments, objects
from rlbench.usercode.references import CODE_KEYS, TARGET

SOURCES = ("env.id", "env.entry_point", "env.native")
GYMNASIUMS = (gymnasium.Env, gymnasium.vector.VectorEnv)


class Call:
    """The settings of one call: text as on the command line, and over that the keywords.

    Make it while `objects.in_use`, and inside the folder in which the user's modules are.
    """

    def __init__(self, texts: Iterable[Any], keywords: Mapping[str, Any]) -> None:
        self._texts = list(texts)
        for text in self._texts:
            if not isinstance(text, str):
                raise InputError(
                    f'{text!r:.60}: give settings as keywords, or as text such as "algo=cma".'
                )
        self._values: dict[str, Any] = {}
        self.code: dict[str, Callable[..., Any]] = {}  # the classes and functions, by dotted key
        for key, value in keywords.items():
            self._add(key, value)

    def texts(self) -> list[str]:
        """Return the overrides of all but the classes and functions."""
        return [*self._texts, *(Exact(key, value) for key, value in self._values.items())]

    def with_any_env(self) -> list[str]:
        """Return a new run's overrides. An environment with no option gets one that fits it."""
        texts = [*self.texts(), *self._naming_code()]
        sourced = (self.code.keys() | self._values.keys()).intersection(SOURCES)
        if not sourced or "env" in read_command(texts).choices:
            return texts
        defaults = [Exact("env", "gym")]
        maker = self.code.get("env.entry_point")
        if maker and not (isinstance(maker, type) and issubclass(maker, GYMNASIUMS)):
            env = compose.group_settings("env", "gym", texts)
            made = instances.try_factory(dataclasses.replace(env, api="pettingzoo"))
            if instances.has_agents(made):
                defaults.append(Exact("env", "pettingzoo"))
            if objects.MARK in env.entry_point:  # A lambda's own name says nothing.
                defaults.append(Exact("env.name", instances.name_of(made)))
        return [*defaults, *texts]

    def with_env_replaced(self) -> list[str]:
        """Return overrides for a stored run, in which a given maker replaces the environment's."""
        replaced = self.code.keys() & SOURCES
        cleared = [Exact(key, None) for key in SOURCES if replaced]
        return [*cleared, *self.texts(), *self._naming_code()]

    def _naming_code(self) -> list[str]:
        return [Exact(key, objects.take(value).path) for key, value in self.code.items()]

    def _add(self, key: str, value: Any) -> None:
        if key in ("env", "env.entry_point", "env.native") and _is_maker(value):
            if key == "env":
                native = isinstance(value, type) and issubclass(value, Simulator)
                key = "env.native" if native else "env.entry_point"
            is_hashable = isinstance(value, Hashable)
            self.code[key] = value if is_hashable else functools.partial(value)
        elif callable(value) and (key in CODE_KEYS or key.endswith(f".{TARGET}")):
            self.code[key] = value
        elif isinstance(value, Mapping) and _is_split(key, value):
            for name, item in value.items():
                chooses = name == "name" and key in GROUPS and self._is_option(key, item, value)
                self._add(key if chooses else f"{key}.{name}", item)
        elif key == "env.wrappers" and isinstance(value, list | tuple):
            self._values[key] = arguments.encode([_named(wrapper) for wrapper in value], key)
        elif callable(value):
            raise InputError(
                f"{key}: does not take a class or a function. A block takes one as its {TARGET}, "
                f'as in algo={{"name": "ppo", "learner": {{"{TARGET}": MyPPO}}}}.'
            )
        else:
            stored = arguments.encode(value, key)
            is_users = USERS_KEYS.match(f"{key}.")
            self._values[key] = stored if is_users else arguments.untagged(stored)

    def _is_option(self, group: str, name: Any, keys: Mapping[str, Any]) -> bool:
        if not isinstance(name, str) or group not in ("algo", "env"):  # Only these two have labels.
            return name is not None
        if name in folders_of(self._texts).options(group):
            return True
        sourced = any(f"env.{key}" in SOURCES for key in keys)
        is_id = ":" in name or name in gymnasium.registry or registry.knows(name)
        return group == "env" and is_id and not sourced


def _is_split(key: str, block: Mapping[str, Any]) -> bool:
    """Return whether a dict's keys are taken one by one: a group's, and a user's class's."""
    return "." not in key or (key.count(".") == 1 and key != "env.kwargs" and TARGET in block)


def _is_maker(value: Any) -> bool:
    if isinstance(value, GYMNASIUMS) or instances.has_agents(value):
        raise InputError(
            f"env: got one {instances.name_of(value)}, and every episode needs its own. Give the "
            "class, or a function that makes one, as in env=lambda: ..."
        )
    return callable(value)


def _named(wrapper: Any) -> Any:
    """Return an entry of `env.wrappers` with a path in the place of its class or function."""
    if isinstance(wrapper, Mapping) and TARGET in wrapper:
        return {**wrapper, TARGET: _named(wrapper[TARGET])}
    return objects.take(wrapper).path if callable(wrapper) else wrapper
