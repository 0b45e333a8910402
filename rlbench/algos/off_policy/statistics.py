"""What experience says about the scale of inputs, and about the range of values."""

from typing import Any, NamedTuple, Self

import numpy as np

from rlbench.policies.normaliser import Moments

MAX_HORIZON = 1000.0  # steps, for gamma near 1


class Summary(NamedTuple):
    """The statistics of a batch of episodes."""

    inputs: Moments
    rewards: tuple[float, float]  # the lowest and the highest
    values: tuple[float, float]  # likewise, of the discounted returns from any step

    @classmethod
    def of(cls, steps: dict[str, np.ndarray], inputs: Moments, gamma: float) -> Self:
        rewards, last = steps["rewards"].tolist(), (steps["steps_left"] == 1).tolist()
        values, later = np.empty(len(rewards)), 0.0
        beyond = float(np.mean(rewards)) * _horizon(gamma)  # a guess at what follows a truncation
        for row in reversed(range(len(rewards))):
            if last[row]:
                later = 0.0 if steps["terminated"][row] else beyond
            values[row] = later = rewards[row] + gamma * later
        extremes = (min(rewards), max(rewards)), (float(values.min()), float(values.max()))
        return cls(inputs, *extremes)


class Statistics:
    """The moments of all inputs so far, and the range of rewards and values in the warm-up."""

    def __init__(self, inputs: int, warmup_steps: int) -> None:
        self.warmup_steps = max(warmup_steps, 1)
        self.moments = Moments.empty(inputs)
        self.ranges = np.array([[np.inf, -np.inf]] * 2)

    @property
    def warm(self) -> bool:
        return self.moments.samples >= self.warmup_steps

    def add(self, summary: Summary) -> None:
        if not self.warm:
            lows, highs = np.array([summary.rewards, summary.values]).T
            self.ranges = np.c_[
                np.minimum(self.ranges[:, 0], lows), np.maximum(self.ranges[:, 1], highs)
            ]
        self.moments = self.moments.merged(Moments(*summary.inputs))

    def value_range(
        self, gamma: float, given_low: float | None, given_high: float | None
    ) -> tuple[float, float]:
        """The warm-up's values with room to improve, but not past zero if no reward is."""
        (worst, best), (low, high) = self.ranges
        span = max(high - low, 0.5 * max(abs(low), abs(high)), 1.0)
        low = max(low - 0.25 * span, 0.0 if worst >= 0 else -np.inf)
        high = 0.0 if best <= 0 and worst < 0 else high + span
        if worst >= 0:  # staying alive may be all there is to gain
            high = max(high, min(best * _horizon(gamma), 10 * high))
        if given_high is not None:
            low = min(low, given_high - span)
        low = float(low) if given_low is None else given_low
        return low, max(float(high), low + span) if given_high is None else given_high

    def state(self) -> dict[str, Any]:
        return {"moments": tuple(self.moments), "ranges": self.ranges}

    def restore(self, state: dict[str, Any]) -> None:
        self.moments, self.ranges = Moments(*state["moments"]), state["ranges"]


def _horizon(gamma: float) -> float:
    return 1 / max(1 - gamma, 1 / MAX_HORIZON)
