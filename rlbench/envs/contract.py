"""What rlbench asks of the user's environment, checked in the first steps of each batch.

What cannot be trained on is refused. What would only lose information is named in a warning.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, wrappers
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Tuple

from rlbench import notices
from rlbench.errors import InputError

CHECKED_STEPS = 8  # of one lane of each batch
SHIMMY = "For an environment of the old `gym`, shimmy's GymV21CompatibilityV0 wraps it."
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
_RUNNING_STATISTICS: dict[Any, str] = {
    wrappers.NormalizeObservation: "algo.normalise=true, whose statistics are saved in the policy",
    wrappers.NormalizeReward: "env.shaping.reward_scale",
}


def check_result(method: str, result: Any) -> None:
    """Of `reset` or `step`."""
    whole = isinstance(result, tuple | list) and len(result) == len(_RESULTS[method])
    if not whole or not isinstance(result[-1], Mapping):
        raise _old_api(method)


def check_error(method: str, error: Exception) -> None:
    """Explain an error from `reset` or `step`, if it comes of the old API."""
    if any(sign in str(error) for sign in _OLD_API_SIGNS[method]):
        raise _old_api(method) from None


def check_observation(space: Space[Any], observation: Any) -> None:
    for difference in _differences(space, observation, "an observation"):
        notices.post(
            f"The observation space is {space!s:.200}, but {difference}. The policy sees only "
            "what fits the space, so mend observation_space."
        )


def as_reward(reward: Any) -> float:
    """A number, or an array that holds one."""
    try:
        return float(np.asarray(reward).item() if isinstance(reward, _ARRAYS) else reward)
    except (TypeError, ValueError):
        raise InputError(
            f"env: a step's reward must be one number, and it gave {reward!r:.80}."
        ) from None


def action_mask(observation: Any, info: Any) -> np.ndarray | None:
    """Which choices are allowed, if a Dict observation or the info says, and allows any."""
    mask = observation.get("action_mask") if isinstance(observation, dict) else None
    mask = info.get("action_mask") if mask is None else mask
    if mask is None:
        return None
    flat = np.hstack(mask) if isinstance(mask, tuple) else np.ravel(mask)
    return flat != 0 if flat.any() else None


def wrapper_fault(env: Any) -> str | None:
    """Why no new run should train through these wrappers, if so."""
    for layer in layers(env):
        for kind, ours in _RUNNING_STATISTICS.items():
            if isinstance(layer, kind) and layer.update_running_mean:
                return (
                    f"env.wrappers: {kind.__name__} keeps running statistics, which would start "
                    f"anew in every episode and worker. Leave it out, and use {ours}."
                )
    return None


def layers(env: Any) -> Iterator[Any]:
    """An environment's wrappers from the outside in, and then the environment itself."""
    while env is not None:
        yield env
        env = getattr(env, "env", None)


def _old_api(method: str) -> InputError:
    arguments = "*, seed=None, options=None" if method == "reset" else "action"
    return InputError(
        f"env: {method}({arguments}) must return ({', '.join(_RESULTS[method])}), with the info "
        f"a dict. {SHIMMY}"
    )


def _differences(space: Space[Any], value: Any, name: str) -> Iterator[str]:
    """How a value would change in being stored as its space says. Bounds change nothing."""
    if isinstance(space, Dict):
        if not isinstance(value, Mapping) or not set(space) <= set(value):
            raise _misfit(space, name, "lacks some of its keys")
        if extra := sorted(map(str, set(value) - set(space) - {"action_mask"})):
            yield f"{name} has further keys, which are dropped: {', '.join(extra)}"
        for key, part in space.items():
            yield from _differences(part, value[key], f"{name}'s {key}")
    elif isinstance(space, Tuple):
        if not hasattr(value, "__len__") or len(value) != len(space):
            raise _misfit(space, name, "has another number of parts")
        for index, part in enumerate(space):
            yield from _differences(part, value[index], f"{name}'s part {index}")
    else:
        yield from _array_differences(space, value, name)


def _array_differences(space: Space[Any], value: Any, name: str) -> Iterator[str]:
    try:
        array, shape = np.asarray(value, dtype=np.float64), space.shape or ()
    except (TypeError, ValueError):
        raise _misfit(space, name, f"is a {type(value).__name__}, not numbers") from None
    if value is None or array.size != np.prod(shape):
        raise _misfit(space, name, "is None" if value is None else f"has shape {array.shape}")
    given, declared = ([size for size in sizes if size > 1] for sizes in (array.shape, shape))
    if given != declared and min(len(given), len(declared)) > 1:
        yield f"{name} has shape {array.shape}, and is read in the wrong order"
    if np.dtype(space.dtype).kind == "f":
        return
    with np.errstate(invalid="ignore"):
        stored = array.astype(np.int64).astype(space.dtype)
    if (stored != array).any():
        change = "fractions" if (array % 1).any() else "numbers out of its range"
        yield f"{name} holds {change}, which are lost in the cast to {space.dtype}"
    elif isinstance(space, Discrete | MultiDiscrete) and not space.contains(stored.reshape(shape)):
        raise _misfit(space, name, f"is {stored.tolist()}, which is not among its choices")


def _misfit(space: Space[Any], name: str, how: str) -> InputError:
    return InputError(f"env: the observation space is {space!s:.200}, and {name} {how}.")
