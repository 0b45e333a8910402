"""Calling the code that `env.id`, `env.entry_point` and `env.wrappers` name.

Each call gets arguments of its own, since a constructor may change or empty them.
"""

import functools
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rlbench import registry
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, require, suggest
from rlbench.usercode import arguments, lookup

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


def call(factory: Callable[..., Any], kwargs: dict[str, Any]) -> Any:
    """Call a class or function with `env.kwargs`."""
    check_kwargs(factory, kwargs)
    return factory(**arguments.decode(kwargs))


def entry_point(settings: EnvSettings) -> Any:
    """Return the class or function that `env.entry_point` names."""
    path = str(settings.entry_point)
    _require_extra(path)
    return lookup.locate(path, "env.entry_point")


def wrappers(settings: EnvSettings) -> list[tuple[Any, dict[str, Any]]]:
    """Return each of `env.wrappers` as its class or function, and its further arguments."""
    found = []
    for wrapper in settings.wrappers:
        options = {"_target_": wrapper} if isinstance(wrapper, str) else dict(wrapper)
        if "_target_" not in options:
            raise InputError(
                f"env.wrappers: {wrapper} needs a _target_, the wrapper's import path."
            )
        factory = lookup.locate(options.pop("_target_"), "env.wrappers")
        found.append((factory, arguments.decode(options)))
    return found


def wrapped(env: Any, settings: EnvSettings) -> Any:
    """Return the environment inside `env.wrappers`."""
    for factory, options in wrappers(settings):
        lookup.check_arguments(functools.partial(factory, env), options, "env.wrappers")
        env = factory(env, **options)
    return env


def find_spec(env_id: str) -> EnvSpec:
    """Return Gymnasium's record of an id, after importing the module that registers it."""
    module, _, name = env_id.rpartition(":")
    module = module or registry.task(name).module or ""
    if module:
        _require_extra(module)
        lookup.import_module(module, "env.id")
    if name not in gymnasium.registry:
        hint = suggest(name, gymnasium.registry)
        raise InputError(
            f"env.id: '{name}' is not registered with Gymnasium. "
            + (hint if hint.startswith("Did") else "Write your own as module:Name-v0.")
        )
    spec = gymnasium.registry[name]
    if str(spec.entry_point).startswith("gymnasium.envs.mujoco"):
        require("mujoco", "mujoco", f"env: {name}")
    if str(spec.entry_point).startswith("gymnasium.envs.box2d"):
        require("Box2D", "box2d", f"env: {name}")
    return spec


def creator(named: Any) -> Callable[..., Any]:
    """Return the class or function that one of a spec's entry points stands for."""
    with warnings.catch_warnings():  # Box2D's bindings warn as they load
        warnings.simplefilter("ignore", DeprecationWarning)
        found: Callable[..., Any] = load_env_creator(named) if isinstance(named, str) else named
    return found


def check_kwargs(factory: Any, keys: Iterable[str]) -> None:
    """Refuse keys of `env.kwargs` that a factory does not take, and ask for those that it needs."""
    _check_once(factory, tuple(keys))


@functools.lru_cache(maxsize=64)
def _check_once(factory: Any, keys: tuple[str, ...]) -> None:
    lookup.check_arguments(creator(factory), keys, "env.kwargs")


def _require_extra(path: str) -> None:
    package = path.partition(":")[0].partition(".")[0]
    if package in registry.EXTRAS:
        require(package, registry.EXTRAS[package], f"env: {path}")
