"""What the data says about the scale of inputs and of values."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlbench.policies.normaliser import Moments

if TYPE_CHECKING:
    from rlbench.algos.off_policy.settings import DDPGSettings

MAX_HORIZON = 1000.0  # steps, for gamma near 1


class Evidence(NamedTuple):
    """A batch of episodes, in brief."""

    inputs: Moments
    rewards: tuple[float, float]  # the lowest and the highest
    values: tuple[float, float]  # likewise, of the discounted returns from any step

    @classmethod
    def of(cls, steps: dict[str, np.ndarray], gamma: float) -> "Evidence":
        rewards = steps["rewards"].tolist()
        values, later = np.empty(len(rewards)), 0.0
        beyond = float(np.mean(rewards)) * _horizon(gamma)  # a guess at what follows a truncation
        for row, last in zip(
            range(len(rewards))[::-1], steps["steps_left"][::-1] == 1, strict=True
        ):
            if last:
                later = 0.0 if steps["terminated"][row] else beyond
            values[row] = later = rewards[row] + gamma * later
        extremes = (min(rewards), max(rewards)), (float(values.min()), float(values.max()))
        return cls(Moments.of(steps["inputs"]), *extremes)


class Scales:
    def __init__(self, settings: "DDPGSettings", inputs: int) -> None:
        self.settings = settings
        self.moments = Moments.empty(inputs)
        self.fixed: dict[str, np.ndarray] | None = (
            None  # the statistics that saved weights came with
        )
        self.ranges = np.array([[np.inf, -np.inf]] * 2)  # of the rewards and values of the warm-up

    @property
    def ready(self) -> bool:
        """Whether the warm-up is over."""
        return self.moments.samples >= max(self.settings.warmup_steps, 1)

    def observe(self, evidence: Evidence) -> None:
        if not self.ready:
            seen = np.array([evidence[1], evidence[2]])
            self.ranges = np.c_[
                np.minimum(self.ranges, seen)[:, 0], np.maximum(self.ranges, seen)[:, 1]
            ]
        self.moments = self.moments.merged(Moments(*evidence[0]))

    def arrays(self) -> dict[str, np.ndarray]:
        if self.fixed is not None:
            return self.fixed
        return self.moments.arrays() if self.settings.normalise else {}

    def support(self) -> tuple[float, float]:
        """The warm-up's values with room to improve, but not past zero if no reward is."""
        (worst, best), (low, high) = self.ranges
        span = max(high - low, 0.5 * max(abs(low), abs(high)), 1.0)
        low = max(low - 0.25 * span, 0.0 if worst >= 0 else -np.inf)
        high = 0.0 if best <= 0 and worst < 0 else high + span
        if worst >= 0:  # staying alive may be all there is to gain
            high = max(high, min(best * _horizon(self.settings.gamma), 10 * high))
        given_low, given_high = self.settings.value_min, self.settings.value_max
        if given_high is not None:
            low = min(low, given_high - span)
        low = float(low) if given_low is None else given_low
        return low, max(float(high), low + span) if given_high is None else given_high

    def state(self) -> dict[str, Any]:
        return {"moments": self.moments, "ranges": self.ranges}

    def restore(self, state: dict[str, Any]) -> None:
        self.moments, self.ranges = Moments(*state["moments"]), state["ranges"]


def _horizon(gamma: float) -> float:
    return 1 / max(1 - gamma, 1 / MAX_HORIZON)
