"""The keywords of the Python API, as overrides."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from rlbench import objects
from rlbench.config import compose
from rlbench.config.command import folders_of, read_command
from rlbench.config.overrides import GROUPS, Exact
from rlbench.config.yaml_file import MAX_VALUES
from rlbench.envs.backends import instances
from rlbench.envs.native.user import Simulator
from rlbench.errors import InputError

SOURCES = ("env.id", "env.entry_point", "env.native")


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
        self.makers: dict[str, Any] = {}  # the classes and functions among them, by key
        for key, value in keywords.items():
            self._add(key, value)

    def texts(self) -> list[str]:
        """All but the makers."""
        return [*self._texts, *(Exact(key, value) for key, value in self._values.items())]

    def with_any_env(self) -> list[str]:
        """For a new run. An environment that no option describes gets `gym` or `pettingzoo`."""
        texts = [*self.texts(), *self._naming_makers()]
        sourced = self.makers or self._values.keys() & SOURCES
        if not sourced or "env" in read_command(texts).choices:
            return texts
        env, defaults = compose.group_settings("env", "gym", texts), [Exact("env", "gym")]
        maker = self.makers.get("env.entry_point")
        if maker and not (isinstance(maker, type) and issubclass(maker, gymnasium.Env)):
            made = instances.try_factory(dataclasses.replace(env, api="pettingzoo"))
            defaults += [Exact("env", "pettingzoo")] * instances.has_agents(made)
            if objects.MARK in env.entry_point:  # a lambda's own name says nothing
                defaults.append(Exact("env.name", instances.name_of(made)))
        return [*defaults, *texts]

    def with_env_replaced(self) -> list[str]:
        """For a stored run. A maker takes the place of its environment, and keeps its settings."""
        cleared = [Exact(key, None) for key in SOURCES if self.makers]
        return [*cleared, *self.texts(), *self._naming_makers()]

    def _naming_makers(self) -> list[str]:
        return [Exact(key, objects.take(maker).path) for key, maker in self.makers.items()]

    def _add(self, key: str, value: Any) -> None:
        if key in ("env", "env.entry_point", "env.native") and _is_maker(value):
            native = isinstance(value, type) and issubclass(value, Simulator)
            key = key if key != "env" else "env.native" if native else "env.entry_point"
            self.makers[key] = value if isinstance(value, Hashable) else functools.partial(value)
        elif isinstance(value, Mapping) and "." not in key:
            for name, item in value.items():
                chooses = name == "name" and key in GROUPS and self._is_option(key, item, value)
                self._add(key if chooses else f"{key}.{name}", item)
        else:
            self._values[key] = _plain(value, key, itertools.count())

    def _is_option(self, group: str, name: Any, keys: Mapping[str, Any]) -> bool:
        if not isinstance(name, str) or group not in ("algo", "env"):  # only these two have labels
            return name is not None
        if name in folders_of(self._texts).options(group):
            return True
        sourced = any(f"env.{key}" in SOURCES for key in keys)
        return group == "env" and not sourced and (":" in name or name in gymnasium.registry)


def _is_maker(value: Any) -> bool:
    if isinstance(value, gymnasium.Env) or instances.has_agents(value):
        raise InputError(
            f"env: got one {instances.name_of(value)}, and every episode needs its own. Give the "
            "class, or a function that makes one, as in env=lambda: ..."
        )
    return callable(value)


def _plain(value: Any, key: str, counter: Iterator[int]) -> Any:
    """As a config file could hold it."""
    if next(counter) > MAX_VALUES or (isinstance(value, np.ndarray) and value.size > MAX_VALUES):
        raise InputError(
            f"{key}: holds more than the limit of {MAX_VALUES:,} values. Give large data to an "
            "environment through a function, as in env=lambda: MyEnv(data)."
        )
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(item, f"{key}.{name}", counter) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key, counter) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise InputError(
        f"{key}: a setting cannot hold {value!r:.60}. Give numbers, text, lists and dicts, and "
        'name code by its import path, as "module:name". Only env takes a class or a function.'
    )
