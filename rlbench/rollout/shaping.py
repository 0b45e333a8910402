"""Changes to rewards and episodes that apply in training alone."""

from typing import NamedTuple, Self

import numpy as np

from rlbench.envs.settings import ShapingSettings


class Shaping(NamedTuple):
    """`env.shaping` as plain numbers, which a kernel can take. The defaults change nothing."""

    scale: float = 1.0
    offset: float = 0.0
    low: float = -np.inf
    high: float = np.inf
    max_steps: float = np.inf
    patience: float = np.inf
    min_progress: float = 0.0
    cut_step_reward: float = 0.0
    horizon: float = 0.0  # the step up to which a cut episode is charged

    @classmethod
    def of(cls, shaping: ShapingSettings, limit: int | None) -> Self:
        limits = [steps for steps in (shaping.max_steps, limit) if steps]
        return cls(
            shaping.reward_scale,
            shaping.reward_offset,
            -np.inf if shaping.reward_min is None else shaping.reward_min,
            np.inf if shaping.reward_max is None else shaping.reward_max,
            float(shaping.max_steps or np.inf),
            float(shaping.patience or np.inf),
            shaping.min_progress,
            shaping.cut_step_reward,
            float(min(limits, default=0)),
        )

    def bounded(self, steps: int) -> Self:
        """Return the same shaping, under which no episode is longer than this."""
        return self._replace(
            max_steps=min(self.max_steps, float(steps)), horizon=self.horizon or float(steps)
        )

    def shape(self, rewards: np.ndarray) -> np.ndarray:
        return np.clip(rewards, self.low, self.high) * self.scale + self.offset


UNSHAPED = Shaping()
