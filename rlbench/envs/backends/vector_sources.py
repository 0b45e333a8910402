"""Finding and making the `gymnasium.vector.VectorEnv` that the settings name."""

import copy
import functools
import inspect
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv, VectorEnv

from rlbench.envs import contract
from rlbench.envs.backends import sources
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.usercode import lookup

_makes_one: dict[tuple[Any, str], bool] = {}  # by a function and its arguments


def is_offered(settings: EnvSettings) -> bool:
    """Return whether a VectorEnv can be made that honours all the settings."""
    if settings.api != "gymnasium" or settings.is_own:
        return False
    if settings.entry_point:
        return _entry_point_makes_one(settings)
    spec = sources.find_spec(str(settings.id))
    if spec.vector_entry_point is None or spec.entry_point is None:
        return spec.vector_entry_point is not None
    if spec.namespace == "ALE":  # Its two entry points follow different protocols.
        return False
    # With a single environment beside it, the wrappers and the arguments are that one's.
    keys = {key for variant in settings.variants for key in spec.kwargs | variant}
    try:
        sources.check_kwargs(spec.vector_entry_point, ["num_envs", *sorted(keys)])
    except InputError:
        return False
    return not settings.wrappers


def call_entry_point(settings: EnvSettings, kwargs: dict[str, Any]) -> Any:
    """Call an `env.entry_point` that may make an environment of any kind."""
    factory = sources.entry_point(settings)
    return sources.call(factory, {"num_envs": 1} | kwargs if _needs_lanes(factory) else kwargs)


def make(settings: EnvSettings, kwargs: dict[str, Any], lanes: int) -> VectorEnv[Any, Any, Any]:
    """Return the VectorEnv in its wrappers, with so many lanes if their number can be chosen."""
    if settings.entry_point:
        factory, limit = sources.entry_point(settings), settings.max_steps
    else:
        spec = sources.find_spec(str(settings.id))
        registered = {"num_envs": lanes} | copy.deepcopy(spec.kwargs)
        factory = functools.partial(sources.creator(spec.vector_entry_point), **registered)
        limit = settings.max_steps or spec.max_episode_steps
    offered = {"num_envs": lanes} | ({"max_episode_steps": limit} if limit else {})
    env = sources.call(factory, lookup.accepted(factory, offered) | kwargs)
    if not isinstance(env, VectorEnv):
        raise InputError(f"env: {settings.name} gave a {type(env).__name__}, and no VectorEnv.")
    if settings.max_steps:
        for part in parts_of(env):
            contract.lift_time_limits(part)
    for wrapper, _ in sources.wrappers(settings):
        if isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper):
            raise InputError(
                f"env.wrappers: {wrapper.__name__} wraps a single environment, and {settings.name} "
                "is a VectorEnv. Use its counterpart in gymnasium.wrappers.vector."
            )
    wrapped: VectorEnv[Any, Any, Any] = sources.wrapped(env, settings)
    return wrapped


def takes_lanes(settings: EnvSettings, kwargs: dict[str, Any]) -> bool:
    """Return whether the VectorEnv is told how many lanes to have, and not by `env.kwargs`."""
    if settings.entry_point and not lookup.accepted(sources.entry_point(settings), {"num_envs": 1}):
        return False
    return "num_envs" not in kwargs


def usual_lanes(settings: EnvSettings) -> int | None:
    """Return the default of the entry point's `num_envs`, if that is more than a formality."""
    if not settings.entry_point:
        return None
    count = inspect.signature(sources.entry_point(settings)).parameters.get("num_envs")
    return count.default if count and isinstance(count.default, int) and count.default > 1 else None


def parts_of(env: VectorEnv[Any, Any, Any]) -> list[Any]:
    """Return the single environments that a VectorEnv steps in this process, if it has any."""
    return list(env.unwrapped.envs) if isinstance(env.unwrapped, SyncVectorEnv) else []


@functools.lru_cache(maxsize=64)
def _needs_lanes(factory: Any) -> bool:
    count = inspect.signature(factory).parameters.get("num_envs")
    return count is not None and count.default is count.empty


def _entry_point_makes_one(settings: EnvSettings) -> bool:
    factory = sources.entry_point(settings)
    if isinstance(factory, type):
        return issubclass(factory, VectorEnv)
    key = factory, repr(settings.variants[0])
    if key not in _makes_one:
        made = call_entry_point(settings, settings.variants[0])
        _makes_one[key] = isinstance(made, VectorEnv)
        if isinstance(made, VectorEnv | gymnasium.Env):
            made.close()
    return _makes_one[key]
