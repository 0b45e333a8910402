"""What experience says about the scale of inputs and rewards, and about the range of values."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.off_policy.settings import TransitionSettings
from rlbench.policies.normaliser import Moments


class Summary(NamedTuple):
    """What the statistics need of an actor's steps. The arrays are columns of its trajectory."""

    inputs: Moments
    rewards: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray
    lane: np.ndarray
    age: np.ndarray


class Statistics:
    """The moments of all inputs so far, and the scale of all rewards."""

    def __init__(
        self, settings: TransitionSettings, moments: Moments, goal_value: float | None = None
    ) -> None:
        """Start from empty `moments`. `goal_value` is for hindsight: see `RewardScale`."""
        self.warmup_steps = max(settings.warmup_steps, 1)
        self.steps = 0
        self.moments = moments
        self._rewards = RewardScale(settings.gamma, goal_value=goal_value)
        # The critics' units. Raw ones never move, and so neither does a support in them.
        self.units = self._rewards if settings.scale_rewards else RewardScale(settings.gamma, False)
        self._raw_support: tuple[float, float] | None = None

    @property
    def warm(self) -> bool:
        """Whether the warm-up is over."""
        return self.steps >= self.warmup_steps

    def add(self, summary: Summary) -> None:
        """Take note of an actor's steps."""
        self.steps += len(summary.rewards)
        self.moments = self.moments.merged(Moments(*summary.inputs))
        if self._raw_support is None:
            self._rewards.observe(
                summary.rewards, summary.terminated, summary.ended, summary.lane, summary.age
            )
            if self.warm and not self.units.enabled:
                self._raw_support = self._rewards.raw_bounds(*self._rewards.value_range())

    def support(self, low: float, high: float) -> tuple[float, float]:
        """Return a categorical critic's support, in its units. An infinite bound is derived."""
        derived_low, derived_high = self._raw_support or self._rewards.value_range()
        span = derived_high - derived_low
        if math.isinf(low):
            low = derived_low if derived_low < high else high - span
        if math.isinf(high):
            high = derived_high if derived_high > low else low + span
        return low, high

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "moments": tuple(self.moments),
            "rewards": self._rewards.state(),
            "raw_support": self._raw_support,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.moments = Moments(*state["moments"])
        self._rewards.restore(state["rewards"])
        self._raw_support = state["raw_support"]
