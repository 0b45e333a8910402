"""One lane of a native simulator as an ordinary environment, for wrappers and for users' loops."""

from typing import Any

import gymnasium
import numpy as np

from rlbench.envs import spaces
from rlbench.envs.native.base import NativeEnv

LANE = np.zeros(1, dtype=np.int64)


def as_gymnasium(native: NativeEnv) -> Any:
    return gymnasium.wrappers.TimeLimit(NativeGymnasiumEnv(native), native.max_steps)


class NativeGymnasiumEnv(gymnasium.Env[Any, Any]):
    """A single-agent simulator behind Gymnasium's interface."""

    def __init__(self, native: NativeEnv) -> None:
        self.native = native
        self.observation_space, self.action_space = native.observation_space, native.action_space
        for name in ("compute_reward", "compute_terminated"):
            if hasattr(native, name):
                setattr(self, name, getattr(native, name))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        episode = int(self.np_random.integers(2**31)) if seed is None else seed
        return spaces.take(self.native.reset(np.array([episode])), 0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self.native.step(spaces.stack(self.action_space, [action]), LANE)
        info = {} if step.success is None else {"is_success": bool(step.success[0])}
        ends = bool(step.terminated[0]), bool(step.truncated[0])
        return spaces.take(step.observations, 0), float(step.rewards[0]), *ends, info

    def render(self) -> None:
        """These tasks have no picture."""
