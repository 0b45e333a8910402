"""Rewards in units that do not depend on the task's own.

A learner sees (r - baseline) / deviation. The deviation is that of the discounted return, as in
SimbaV2 (Lee et al. 2025). The baseline centres the values (Naik et al. 2024): taking b from every
reward lowers every value by b / (1 - γ), and so a terminal state is worth that much less than
nothing. The best policy stays the same.

While all episodes have had one length, an offset adds the same to every return. A terminal state
is then worth nothing in the new units, and the offset has no effect at all.
"""

import math
from typing import Any

import numpy as np

from rlbench.kernels.jit import kernel

LARGEST_RETURN = 5.0  # in the new units, so that a rare reward is not blown up
ROOM = 1.2  # The range of values is this much wider than that of the returns so far.
MAX_HORIZON = 1000.0  # steps, for a γ near 1

# What is known at each step of an episode so far. A centred return is linear in these.
REWARD_SUM, STEP_SUM, TERMINATED = range(3)


def horizon(gamma: float) -> float:
    """Return the discounted number of steps in an episode that never ends."""
    return 1 / max(1 - gamma, 1 / MAX_HORIZON)


class RewardScale:
    """Running statistics of a task's rewards. If it is not `enabled`, units stay as they are."""

    def __init__(self, gamma: float, enabled: bool = True, goal_value: float | None = None) -> None:
        """With hindsight, `goal_value` is the value of reaching a goal. It is then the centre.

        A fresh critic takes every goal for reached, and learns how far each is. One that is centred
        on the play's own returns, which are failures, learns many times more slowly.
        """
        self.gamma = gamma
        self.enabled = enabled
        self.goal_value = goal_value
        self.baseline = 0.0  # taken from every reward
        self.centre = 0.0  # taken from every value, a terminal state's included
        self.deviation = 1.0

        self._origin = 0.0  # The first reward. Sums are taken around it, to keep their digits.
        self._steps = 0
        self._total = 0.0
        self._sums = np.zeros(3)
        self._products = np.zeros((3, 3))
        self._largest = 0.0
        self._best_rate = -math.inf  # the highest mean reward of an episode that was cut off
        self._longest = 0  # the most steps that an episode has had, ended or not
        self._soonest_termination = math.inf
        self._open = np.zeros((0, 2))  # each lane's discounted sums of rewards and of steps

    def observe(
        self,
        rewards: np.ndarray,
        terminated: np.ndarray,
        ended: np.ndarray,
        lane: np.ndarray,
        age: np.ndarray,
    ) -> None:
        """Add new steps, given as the columns of a `Trajectory` with one raw reward a row."""
        if not self.enabled or not len(rewards):
            return
        if not self._steps:
            self._origin = float(rewards[0])
        if (missing := int(lane.max()) + 1 - len(self._open)) > 0:
            self._open = np.vstack([self._open, np.zeros((missing, 2))])

        relative = rewards.astype(np.float64) - self._origin
        terms = _discounted_terms(relative, terminated, lane, age, self.gamma, self._open)
        self._steps += len(rewards)
        self._total += float(relative.sum())
        _add_moments(terms, self._sums, self._products)
        self._longest = max(self._longest, int(age.max()) + 1)
        if terminated.any():
            soonest = float(age[terminated].min() + 1)
            self._soonest_termination = min(self._soonest_termination, soonest)
        if len(cut := terms.compress(ended & ~terminated, axis=0)):
            rates = cut[:, REWARD_SUM] / cut[:, STEP_SUM]
            self._best_rate = max(self._best_rate, float(rates.max()))
        self._fit(terms)

    def rewards(self, rewards: np.ndarray, terminated: Any) -> np.ndarray:
        """Return rewards in the new units, each with the worth of a terminal state after it."""
        return self.returns(rewards, 1.0, self.gamma * terminated)

    def returns(self, sums: np.ndarray, steps: Any, terminal_discounts: Any) -> np.ndarray:
        """Return n-step returns in the new units.

        `sums` is Σ γᵏ r and `steps` is Σ γᵏ, over the same steps. `terminal_discounts` is γⁿ where
        the last of them terminated, and else 0.
        """
        return _rescaled(
            sums, steps, terminal_discounts, self.baseline, self.centre, self.deviation
        )

    def raw_values(self, values: Any) -> Any:
        """Return a critic's values in the task's units, as for an episode that goes on."""
        return values * self.deviation + self._value_offset()

    def scaled_bounds(self, low: float | None, high: float | None) -> tuple[float, float]:
        """Return bounds in the new units that hold all values between these. None is no bound."""
        least, most = self._value_offsets()
        return (
            -math.inf if low is None else (low - most) / self.deviation,
            math.inf if high is None else (high - least) / self.deviation,
        )

    def raw_bounds(self, low: float, high: float) -> tuple[float, float]:
        """Return bounds in the task's units that hold all values between these."""
        least, most = self._value_offsets()
        return low * self.deviation + least, high * self.deviation + most

    def value_range(self) -> tuple[float, float]:
        """Return a range, in the new units, for the values of any policy as good as the best play.

        A critic takes an episode that was cut off to go on, so its value can exceed every return.
        """
        gain = self._best_rate - (self.baseline - self._origin)
        best = max(LARGEST_RETURN, gain * horizon(self.gamma) / self.deviation)
        return -ROOM * LARGEST_RETURN, ROOM * best

    def state(self) -> dict[str, Any]:
        names = vars(self).keys() - {"gamma", "enabled", "goal_value"}
        return {name: np.array(getattr(self, name)) for name in sorted(names)}

    def restore(self, state: dict[str, Any]) -> None:
        """An empty state is that of a scale which has seen nothing."""
        for name in self.state().keys() & state.keys():
            value = np.copy(state[name])
            setattr(self, name, value if value.ndim else value.item())

    def _fit(self, new_terms: np.ndarray) -> None:
        relative_mean = self._total / self._steps
        termination_rate = float(self._sums[TERMINATED] / self._steps)
        mean_value = self._typical(self._origin + relative_mean)  # the constant that fits best
        if self.goal_value is None:
            self.centre = 0.0 if self._one_length() else mean_value
            relative_baseline = relative_mean - self.gamma * termination_rate * self.centre
        else:
            self.centre = self.goal_value
            relative_baseline = (1 - self.gamma) * self.centre - self._origin
            self._largest = max(self._largest, abs(mean_value - self.goal_value))
        self.baseline = self._origin + relative_baseline

        weights = np.array([1.0, -relative_baseline, -self.gamma * self.centre])
        mean = self._sums @ weights / self._steps
        variance = weights @ self._products @ weights / self._steps - mean**2
        self._largest = max(self._largest, float(np.abs(new_terms @ weights).max()))
        spread = max(math.sqrt(max(variance, 0.0)), self._largest / LARGEST_RETURN)
        self.deviation = spread or 1.0

    def _one_length(self) -> bool:
        """Return whether episodes have terminated, and all at the greatest length."""
        return self._soonest_termination == self._longest and self.goal_value is None

    def _typical(self, reward: float) -> float:
        """Return what a reward at every step adds to the value of a typical state."""
        decay = 1 - self.gamma + self.gamma * self._sums[TERMINATED] / self._steps
        return float(reward / decay) if decay else 0.0

    def _value_offset(self) -> float:
        """Return what the new units take from the value of a typical state."""
        return self._typical(self.baseline) if self._one_length() else self.centre

    def _value_offsets(self) -> tuple[float, float]:
        """Return the least and the most that the new units take from the value of any state."""
        if not self._one_length():
            return self.centre, self.centre
        at_the_start = self.baseline * float(np.sum(self.gamma ** np.arange(self._longest)))
        return min(self.baseline, at_the_start), max(self.baseline, at_the_start)


@kernel
def _rescaled(
    sums: np.ndarray, steps: Any, terminals: Any, baseline: float, centre: float, deviation: float
) -> np.ndarray:
    scaled: np.ndarray = (sums - baseline * steps - centre * terminals) / deviation
    return scaled.astype(np.float32)


@kernel
def _discounted_terms(
    rewards: np.ndarray,
    terminated: np.ndarray,
    lane: np.ndarray,
    age: np.ndarray,
    gamma: float,
    open_sums: np.ndarray,
) -> np.ndarray:
    """For each step, its episode's discounted sums so far. `open_sums` carries them on."""
    terms = np.empty((len(rewards), 3))
    for row in range(len(rewards)):
        sums = open_sums[lane[row]]
        kept = gamma if age[row] else 0.0
        sums[REWARD_SUM] = kept * sums[REWARD_SUM] + rewards[row]
        sums[STEP_SUM] = kept * sums[STEP_SUM] + 1.0
        terms[row, REWARD_SUM] = sums[REWARD_SUM]
        terms[row, STEP_SUM] = sums[STEP_SUM]
        terms[row, TERMINATED] = terminated[row]
    return terms


@kernel
def _add_moments(terms: np.ndarray, sums: np.ndarray, products: np.ndarray) -> None:
    """Add the sum of each column of terms, and that of each two columns' product."""
    for i in range(terms.shape[1]):
        total = with_rewards = with_steps = with_terminated = 0.0
        for row in range(len(terms)):
            term = terms[row, i]
            total += term
            with_rewards += term * terms[row, REWARD_SUM]
            with_steps += term * terms[row, STEP_SUM]
            with_terminated += term * terms[row, TERMINATED]
        sums[i] += total
        products[i, REWARD_SUM] += with_rewards
        products[i, STEP_SUM] += with_steps
        products[i, TERMINATED] += with_terminated
