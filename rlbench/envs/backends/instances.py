"""Making single Gymnasium and PettingZoo environments."""

import dataclasses
import sys
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import TimeLimit

from rlbench import registry
from rlbench.envs import contract
from rlbench.envs.backends import sources, vector_sources
from rlbench.envs.backends.doom_engine import tethered
from rlbench.envs.backends.vector import VectorBatch
from rlbench.envs.native import user
from rlbench.envs.native.adapters import as_gymnasium
from rlbench.envs.settings import EnvSettings
from rlbench.envs.weak_motor import Weakness
from rlbench.errors import InputError
from rlbench.usercode import arguments


def make(settings: EnvSettings, kwargs: dict[str, Any]) -> Any:
    """Return one environment, with its limit and wrappers."""
    task = registry.task(settings.id)
    if task.suite:
        env = as_gymnasium(registry.load(task.suite)(_alone(settings), kwargs))
    elif task.maker:
        env = _limited(sources.call(registry.load(task.maker), kwargs), settings)
    elif settings.is_own:
        env = _make_own(settings, kwargs)
    elif settings.api == "pettingzoo" and settings.entry_point:
        env = sources.call(sources.entry_point(settings), kwargs)
    elif (env := _make_single(settings, kwargs)) is None:  # Its wrappers are the VectorEnv's.
        return as_gymnasium(VectorBatch(_alone(settings), kwargs))
    env = sources.wrapped(env, settings)
    return _in_parallel(env) if has_agents(env) else env


def try_factory(settings: EnvSettings) -> Any:
    """What `env.entry_point` makes, closed and without wrappers, to see what kind it is."""
    kwargs = settings.variants[0]
    first, second = (vector_sources.call_entry_point(settings, kwargs) for _ in range(2))
    if not isinstance(first, gymnasium.Env | VectorEnv) and not has_agents(first):
        raise InputError(
            f"env: the function returns a {type(first).__name__}, and no gymnasium.Env, "
            f"VectorEnv or PettingZoo ParallelEnv. {contract.SHIMMY}"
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


def _alone(settings: EnvSettings) -> EnvSettings:
    """Return the settings of a batch that lives inside one instance, and ends with it."""
    return dataclasses.replace(settings, reuse=False)


def _make_single(settings: EnvSettings, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any] | None:
    """Return what the id or the entry point makes, or None if that is only a VectorEnv."""
    if settings.id:
        spec = sources.find_spec(settings.id)
        if spec.entry_point is None:
            return None
        limit = -1 if settings.max_steps else None  # For -1, Gymnasium adds no limit.
        own = arguments.decode(kwargs)
        weakness = Weakness.taken_from(own) if registry.task(settings.id).weak_motor else None
        sources.check_kwargs(spec.entry_point, spec.kwargs | own)
        env = gymnasium.make(spec, max_episode_steps=limit, disable_env_checker=True, **own)
        return _limited(weakness.applied_to(env) if weakness else env, settings)
    made = vector_sources.call_entry_point(settings, kwargs)
    if isinstance(made, VectorEnv):
        made.close()
        return None
    if not isinstance(made, gymnasium.Env):
        raise InputError(
            f"env.entry_point: {settings.entry_point} returns a {type(made).__name__}, not a "
            "gymnasium.Env or a VectorEnv. For several agents use env=pettingzoo. "
            + contract.SHIMMY
        )
    return _limited(made, settings)


def _limited(env: gymnasium.Env[Any, Any], settings: EnvSettings) -> gymnasium.Env[Any, Any]:
    """Return the environment with `env.max_steps` in the place of any time limits that it has."""
    env = tethered(env)
    if not settings.max_steps:
        return env
    contract.lift_time_limits(env)
    return TimeLimit(env, settings.max_steps)


def _in_parallel(env: Any) -> Any:
    """An AEC environment that says it can be parallel is converted. Others are left as they are."""
    from pettingzoo import AECEnv
    from pettingzoo.utils.conversions import aec_to_parallel

    able = isinstance(env, AECEnv) and getattr(env, "metadata", {}).get("is_parallelizable")
    return aec_to_parallel(env) if able else env
