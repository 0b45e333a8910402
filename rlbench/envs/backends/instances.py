"""Making single Gymnasium and PettingZoo environments."""

import functools
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from rlbench import registry, usercode
from rlbench.envs import contract
from rlbench.envs.native import user
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, require, suggest

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


def make(settings: EnvSettings, kwargs: dict[str, Any]) -> Any:
    """One environment, with its limit and wrappers."""
    if settings.is_own:
        env = _make_own(settings, kwargs)
    elif settings.id:
        spec = find_spec(settings.id)
        _check_kwargs(spec.entry_point, tuple(spec.kwargs | kwargs))
        limit = settings.max_steps
        env = gymnasium.make(spec, max_episode_steps=limit, disable_env_checker=True, **kwargs)
    else:
        env = _call_factory(settings, kwargs)
    for wrapper in settings.wrappers:
        options = {"_target_": wrapper} if isinstance(wrapper, str) else dict(wrapper)
        if "_target_" not in options:
            raise InputError(
                f"env.wrappers: {wrapper} needs a _target_, the wrapper's import path."
            )
        factory = usercode.locate(options.pop("_target_"), "env.wrappers")
        usercode.check_arguments(functools.partial(factory, env), options, "env.wrappers")
        env = factory(env, **options)
    return _in_parallel(env) if has_agents(env) else env


def _in_parallel(env: Any) -> Any:
    """An AEC environment that says it can be parallel is converted. Others are left as they are."""
    from pettingzoo import AECEnv
    from pettingzoo.utils.conversions import aec_to_parallel

    able = isinstance(env, AECEnv) and getattr(env, "metadata", {}).get("is_parallelizable")
    return aec_to_parallel(env) if able else env


def try_factory(settings: EnvSettings) -> Any:
    """What `env.entry_point` makes, closed and without wrappers, to see what kind it is."""
    first, second = (_call_factory(settings, settings.variants[0]) for _ in range(2))
    if not isinstance(first, gymnasium.Env) and not has_agents(first):
        raise InputError(
            f"env: the function returns a {type(first).__name__}, and neither a gymnasium.Env nor "
            f"a PettingZoo ParallelEnv. {contract.SHIMMY}"
        )
    if first.unwrapped is second.unwrapped:
        raise InputError(
            "env: the function returns the same environment every time, and episodes that run "
            "side by side each need their own. Construct it inside the function."
        )
    first.close()
    second.close()
    return first


def has_agents(env: Any) -> bool:
    pettingzoo = sys.modules.get("pettingzoo")  # whoever made one has imported it
    return bool(pettingzoo and isinstance(env, pettingzoo.ParallelEnv | pettingzoo.AECEnv))


def name_of(env: Any) -> str:
    return str(getattr(getattr(env, "spec", None), "id", type(env.unwrapped).__name__))


def _make_own(settings: EnvSettings, kwargs: dict[str, Any]) -> Any:
    if user.simulator_of(settings) is None:
        raise InputError(f"env.id: rlbench has no '{settings.id}'. See `rlbench list`.")
    native = user.build(settings, {k: v for k, v in kwargs.items() if k != "render_mode"})
    return registry.load(native.adapter)(native)


def _call_factory(settings: EnvSettings, kwargs: dict[str, Any]) -> Any:
    path = str(settings.entry_point)
    _require_extra(path)
    factory = usercode.locate(path, "env.entry_point")
    _check_kwargs(factory, tuple(kwargs))
    env = factory(**kwargs)
    if settings.api == "pettingzoo":
        return env
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"env.entry_point: {path} returns a {type(env).__name__}, not a gymnasium.Env. "
            f"For several agents use env=pettingzoo. {contract.SHIMMY}"
        )
    return gymnasium.wrappers.TimeLimit(env, settings.max_steps) if settings.max_steps else env


def _require_extra(path: str) -> None:
    package = path.partition(":")[0].partition(".")[0]
    if package in registry.EXTRAS:
        require(package, registry.EXTRAS[package], f"env: {path}")


def find_spec(env_id: str) -> Any:
    module, _, name = env_id.rpartition(":")
    if module:
        _require_extra(module)
        usercode.import_module(module, "env.id")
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


@functools.cache
def _check_kwargs(creator: str | Callable[..., Any], keys: tuple[str, ...]) -> None:
    with warnings.catch_warnings():  # Box2D's bindings warn as they load
        warnings.simplefilter("ignore", DeprecationWarning)
        factory: Any = load_env_creator(creator) if isinstance(creator, str) else creator
    usercode.check_arguments(factory, keys, "env.kwargs")
