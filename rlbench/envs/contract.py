"""What rlbench asks of the user's environment, checked in the first steps of each batch.

What cannot be trained on is refused, and so is what would lose information on its way.
"""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, wrappers
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Tuple

from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.errors import InputError

CHECKED_STEPS = 8  # of one lane of each batch
SHIMMY = "For an environment of the old `gym`, shimmy's GymV21CompatibilityV0 wraps it."
MASK_KEYS = ("action_mask", "action_masks")  # in an info or a Dict observation
GOAL_METHODS = ("compute_reward", "compute_terminated")
_GOAL_KEYS = {"observation", "achieved_goal", "desired_goal"}
_ARRAYS = (np.ndarray, list, tuple)
_RESULTS = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}
# What Python says when a caller of the new API meets the old, even inside a wrapper.
_OLD_API_SIGNS = {
    "reset": ("unexpected keyword argument 'seed'", "unexpected keyword argument 'options'"),
    "step": ("values to unpack (expected 5, got 4)",),
}
_NORMALISED = "algo.normalise=true does the same, and its statistics are saved in the policy"
_SCALED = "gradient learners scale their rewards anyway"
_RUNNING_STATISTICS: dict[Any, str] = {
    wrappers.NormalizeObservation: _NORMALISED,
    wrappers.vector.NormalizeObservation: _NORMALISED,
    wrappers.NormalizeReward: _SCALED,
    wrappers.vector.NormalizeReward: _SCALED,
}


def checked_reset(env: Any, seed: Any, **more: Any) -> Any:
    """Return what the environment's `reset` gives for a seed."""
    try:
        result = env.reset(seed=seed, **more)
    except Exception as error:
        check_error("reset", error)
        error.add_note(f"In the reset of the episode with seed {seed!s:.60}.")
        raise
    check_result("reset", result)
    return result


def check_result(method: str, result: Any) -> None:
    """Refuse a result of `reset` or `step` that has the form of the old API."""
    whole = isinstance(result, tuple | list) and len(result) == len(_RESULTS[method])
    if not whole or not isinstance(result[-1], Mapping):
        raise _old_api(method)


def check_error(method: str, error: Exception) -> None:
    """Explain an error from `reset` or `step`, if it comes of the old API."""
    if any(sign in str(error) for sign in _OLD_API_SIGNS[method]):
        raise _old_api(method) from None


def check_observation(space: Space[Any], value: Any, name: str = "an observation") -> None:
    """Refuse a value that would change in being stored as its space says. Bounds change nothing."""
    if isinstance(space, Dict):
        if not isinstance(value, Mapping) or not set(space) <= set(value):
            raise _misfit(space, name, "lacks some of its keys")
        if extra := sorted(map(str, set(value) - set(space) - set(MASK_KEYS))):
            how = f"has further keys, which no policy would see: {', '.join(extra)}"
            raise _misfit(space, name, how)
        for key, part in space.items():
            check_observation(part, value[key], f"{name}'s {key}")
    elif isinstance(space, Tuple):
        if not hasattr(value, "__len__") or len(value) != len(space):
            raise _misfit(space, name, "has another number of parts")
        for index, part in enumerate(space):
            check_observation(part, value[index], f"{name}'s part {index}")
    else:
        _check_array(space, value, name)


def stack_observations(space: Space[Any], values: Sequence[Any]) -> Batch:
    """Return observations as a batch. Any that a space of whole numbers would change is refused."""
    batch = spaces.stack(space, values)
    for path, leaf in spaces.leaves(space):
        if (stored := spaces.part_at(batch, path)).dtype.kind == "f":
            continue
        given = [spaces.part_at(value, path) for value in values]
        if all(getattr(part, "dtype", None) == stored.dtype for part in given):
            continue
        if not np.array_equal(np.reshape(given, stored.shape), stored):
            for part in given:
                _check_array(leaf, part, "an observation")
    return batch


def cast_observations(space: Space[Any], given: Any, lanes: int) -> Batch:
    """Return a copy of a VectorEnv's observations. It refuses what `stack_observations` does."""
    if space.shape is None:
        assert isinstance(space, Dict | Tuple)
        if isinstance(space, Tuple):
            return tuple(cast_observations(part, given[i], lanes) for i, part in enumerate(space))
        return {
            key: cast_observations(part, given[key], lanes) for key, part in space.spaces.items()
        }
    array, shape = np.asarray(given), (lanes, *space.shape)
    if array.shape != shape:
        if array.size != math.prod(shape):
            raise _misfit(space, f"a batch of {lanes} observations", f"has shape {array.shape}")
        array = array.reshape(shape)
    stored = array.astype(space.dtype)
    if stored.dtype != array.dtype and stored.dtype.kind != "f" and (stored != array).any():
        for row in array:
            _check_array(space, row, "an observation")
    return stored


def as_reward(reward: Any) -> float:
    """A number, or an array that holds one."""
    try:
        return float(np.asarray(reward).item() if isinstance(reward, _ARRAYS) else reward)
    except (TypeError, ValueError):
        raise InputError(
            f"env: a step's reward must be one number, and it gave {reward!r:.80}."
        ) from None


def given_masks(observation: Any, info: Any) -> Iterator[Any]:
    """Yield the action masks that a Dict observation and an info hold."""
    for holder in (observation, info):
        if isinstance(holder, Mapping):
            yield from (holder[key] for key in MASK_KEYS if holder.get(key) is not None)


def allowed_by(mask: Any) -> np.ndarray:
    """Return a mask as one flag for each choice. It may come in parts, one for each decision."""
    parts = mask if isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0]) else [mask]
    flat = np.concatenate(parts, axis=None)
    if flat.dtype.kind not in "biuf":
        raise InputError(f"env: an action mask must hold flags, and it gave {mask!r:.80}.")
    added_to_logits = flat.dtype.kind in "if" and (flat < 0).any() and (flat <= 0).all()
    allowed: np.ndarray = flat == 0 if added_to_logits else flat > 0
    return allowed


def shows_goals(space: Space[Any]) -> bool:
    """Return whether observations have the three parts that hindsight needs."""
    return isinstance(space, Dict) and set(space) == _GOAL_KEYS


def time_limits(env: Any) -> list[int]:
    """Return the steps after which each of an environment's TimeLimit wrappers ends an episode."""
    limited = (layer for layer in layers(env) if isinstance(layer, wrappers.TimeLimit))
    return [int(layer._max_episode_steps) for layer in limited]


def lift_time_limits(env: Any) -> None:
    """Disarm an environment's TimeLimit wrappers.

    They are not set to a new limit, since they may count frames of which a wrapper skips some.
    """
    for layer in layers(env):
        if isinstance(layer, wrappers.TimeLimit):
            layer._max_episode_steps = sys.maxsize


def wrapper_fault(env: Any) -> str | None:
    """Why no new run should train through these wrappers, if so."""
    for layer in layers(env):
        for kind, ours in _RUNNING_STATISTICS.items():
            if isinstance(layer, kind) and layer.update_running_mean:
                return (
                    f"env.wrappers: {kind.__name__} keeps running statistics, which would start "
                    f"anew in every episode and worker. Leave it out: {ours}."
                )
    return None


def layers(env: Any) -> Iterator[Any]:
    """An environment's wrappers from the outside in, and then the environment itself."""
    while env is not None:
        yield env
        own = getattr(env, "__dict__", {})  # PettingZoo's conversions use another name.
        env = own.get("env", own.get("aec_env"))


def _old_api(method: str) -> InputError:
    arguments = "*, seed=None, options=None" if method == "reset" else "action"
    return InputError(
        f"env: {method}({arguments}) must return ({', '.join(_RESULTS[method])}), with the info "
        f"a dict. {SHIMMY}"
    )


def _check_array(space: Space[Any], value: Any, name: str) -> None:
    try:
        array, shape = np.asarray(value, dtype=np.float64), space.shape or ()
    except (TypeError, ValueError):
        raise _misfit(space, name, f"is a {type(value).__name__}, not numbers") from None
    if value is None or array.size != np.prod(shape):
        raise _misfit(space, name, "is None" if value is None else f"has shape {array.shape}")
    given, declared = ([size for size in sizes if size > 1] for sizes in (array.shape, shape))
    if given != declared and min(len(given), len(declared)) > 1:
        raise _misfit(space, name, f"has shape {array.shape}, and would be read in the wrong order")
    if np.dtype(space.dtype).kind == "f":
        return
    with np.errstate(invalid="ignore"):
        stored = array.astype(np.int64).astype(space.dtype)
    if (stored != array).any():
        change = "fractions" if (array % 1).any() else "numbers out of its range"
        raise _misfit(space, name, f"holds {change}, which a cast to {space.dtype} would lose")
    if isinstance(space, Discrete | MultiDiscrete) and not space.contains(stored.reshape(shape)):
        raise _misfit(space, name, f"is {stored.tolist()}, which is not among its choices")


def _misfit(space: Space[Any], name: str, how: str) -> InputError:
    return InputError(
        f"env: the observation space is {space!s:.200}, and {name} {how}. Mend observation_space "
        "or the observation, so that they agree."
    )
