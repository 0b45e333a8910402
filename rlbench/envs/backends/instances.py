"""Making single Gymnasium and PettingZoo environments."""

import sys
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from rlbench import arguments, registry
from rlbench.envs import contract
from rlbench.envs.backends import sources
from rlbench.envs.backends.doom_engine import tethered
from rlbench.envs.native import user
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError


def make(settings: EnvSettings, kwargs: dict[str, Any]) -> Any:
    """Return one environment, with its limit and wrappers."""
    if maker := registry.task(settings.id).maker:
        env = _limited(sources.call(registry.load(maker), kwargs), settings)
    elif settings.is_own:
        env = _make_own(settings, kwargs)
    elif settings.id:
        env = _limited(_make_registered(settings, kwargs), settings)
    elif settings.api == "pettingzoo":
        env = sources.call(sources.entry_point(settings), kwargs)
    else:
        env = _limited(_make_by_entry_point(settings, kwargs), settings)
    env = sources.wrapped(env, settings)
    return _in_parallel(env) if has_agents(env) else env


def try_factory(settings: EnvSettings) -> Any:
    """What `env.entry_point` makes, closed and without wrappers, to see what kind it is."""
    factory = sources.entry_point(settings)
    first, second = (sources.call(factory, settings.variants[0]) for _ in range(2))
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


def _make_registered(settings: EnvSettings, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    spec = sources.find_spec(str(settings.id))
    sources.check_kwargs(spec.entry_point, tuple(spec.kwargs | kwargs))
    limit = -1 if settings.max_steps else None  # For -1, Gymnasium adds no limit.
    own = arguments.decode(kwargs)
    return gymnasium.make(spec, max_episode_steps=limit, disable_env_checker=True, **own)


def _make_by_entry_point(settings: EnvSettings, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    env = sources.call(sources.entry_point(settings), kwargs)
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"env.entry_point: {settings.entry_point} returns a {type(env).__name__}, not a "
            f"gymnasium.Env. For several agents use env=pettingzoo. {contract.SHIMMY}"
        )
    return env


def _limited(env: gymnasium.Env[Any, Any], settings: EnvSettings) -> gymnasium.Env[Any, Any]:
    """Return the environment with `env.max_steps` in the place of any time limits that it has."""
    env = tethered(env)
    if not settings.max_steps:
        return env
    for layer in contract.layers(env):
        if isinstance(layer, TimeLimit):  # It may count frames, of which a wrapper skips some.
            layer._max_episode_steps = sys.maxsize
    return TimeLimit(env, settings.max_steps)


def _in_parallel(env: Any) -> Any:
    """An AEC environment that says it can be parallel is converted. Others are left as they are."""
    from pettingzoo import AECEnv
    from pettingzoo.utils.conversions import aec_to_parallel

    able = isinstance(env, AECEnv) and getattr(env, "metadata", {}).get("is_parallelizable")
    return aec_to_parallel(env) if able else env
