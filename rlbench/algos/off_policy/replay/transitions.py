"""N-step transitions from a replay of whole episodes, with hindsight goals if asked for.

The replay holds one row per step: `inputs`, `actions`, `rewards`, `next_inputs`, `terminated`,
`success`, and `steps_left` in the episode, this one included. Images and action masks have columns
of their own. The ring overwrites its oldest rows first, so the rest of a row's episode is there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlbench import notices
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.kernels.jit import kernel

GoalFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of (achieved, desired) rows


class Transitions(NamedTuple):
    """Rows of the replay, each with the steps that follow it."""

    inputs: np.ndarray
    actions: np.ndarray  # of the first step
    returns: np.ndarray  # the discounted rewards of up to n steps
    discounts: np.ndarray  # gamma to the number of those steps, or 0 after a termination
    next_inputs: np.ndarray  # after the last of them,
    last_rows: np.ndarray  # which is this row of the replay


@dataclass(frozen=True)
class Hindsight:
    """The "future" strategy of Andrychowicz et al. (2017)."""

    share: float
    achieved: slice  # of the flat inputs
    desired: slice
    reward: GoalFunction
    reached: GoalFunction | None  # whether reaching a goal ends the episode

    def check(self, steps: dict[str, np.ndarray]) -> None:
        """Warn if relabelling with the true goal would not give back the true rewards."""
        inputs = steps["next_inputs"]
        computed = self.reward(inputs[:, self.achieved], steps["inputs"][:, self.desired])
        # One step may differ by rounding, on the very edge of the goal.
        if np.count_nonzero(~np.isclose(computed, steps["rewards"], rtol=1e-3, atol=1e-3)) > 1:
            notices.post(
                "compute_reward disagrees with the rewards that step gives, so algo.her learns "
                "from two different tasks. A wrapper that changes rewards must change "
                "compute_reward too; or use env.shaping, which applies to both."
            )

    def thinned(
        self, steps: dict[str, np.ndarray], keep_idle: float, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Whole episodes, with only a share of those that achieved no goal but their first.

        In hindsight every step of such an episode is a success, so it teaches little.
        """
        ends = np.flatnonzero(steps["steps_left"] == 1) + 1
        lengths = np.diff(ends, prepend=0)
        first = steps["inputs"][(ends - lengths).repeat(lengths), self.achieved]
        moved = self.reward(steps["next_inputs"][:, self.achieved], first) != self.reward(
            first, first
        )
        kept = np.logical_or.reduceat(moved, ends - lengths) | (rng.random(len(ends)) < keep_idle)
        return {name: rows[kept.repeat(lengths)] for name, rows in steps.items()}


def transitions(
    replay: Replay,
    rows: np.ndarray,
    n_step: int,
    gamma: float,
    hindsight: Hindsight | None,
    rng: np.random.Generator,
) -> Transitions:
    stored = replay.arrays
    steps_left, inputs = stored["steps_left"][rows], stored["inputs"].take(rows, axis=0)
    window = _windows(rows, steps_left, n_step, replay.capacity)
    rewards, terminated = stored["rewards"][window], stored["terminated"][window]

    if hindsight and len(new := np.flatnonzero(rng.random(len(rows)) < hindsight.share)):
        future = (rows[new] + rng.integers(steps_left[new])) % replay.capacity
        inputs[new, hindsight.desired] = goals = stored["next_inputs"][future, hindsight.achieved]
        achieved = stored["next_inputs"][window[new].ravel(), hindsight.achieved]
        goals = goals.repeat(n_step, axis=0)
        rewards[new] = hindsight.reward(achieved, goals).reshape(-1, n_step)
        terminated[new] &= ~stored["success"][window[new]]  # that goal is no longer the one
        if hindsight.reached:
            terminated[new] |= hindsight.reached(achieved, goals).reshape(-1, n_step)

    returns, discounts, last = _discount(window, rewards, terminated, steps_left, gamma)
    next_inputs, actions = stored["next_inputs"].take(last, axis=0), stored["actions"].take(rows, 0)
    if hindsight:
        next_inputs[:, hindsight.desired] = inputs[:, hindsight.desired]
    return Transitions(inputs, actions, returns, discounts, next_inputs, last)


@kernel
def _windows(rows: np.ndarray, steps_left: np.ndarray, n_step: int, capacity: int) -> np.ndarray:
    """Each row and the next ones, as (rows, n). An episode's last row is repeated."""
    window = np.empty((len(rows), n_step), np.int64)
    for row in range(len(rows)):
        for step in range(n_step):
            place = rows[row] + min(step, steps_left[row] - 1)
            window[row, step] = place if place < capacity else place % capacity
    return window


@kernel
def _discount(
    window: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    steps_left: np.ndarray,
    gamma: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (rows, n) windows: returns, discounts, and the last row used of each."""
    returns, discounts = np.empty((2, len(rewards)), np.float32)
    last = np.empty(len(rewards), np.int64)
    for row in range(len(rewards)):
        total, discount = 0.0, 1.0
        for step in range(min(rewards.shape[1], steps_left[row])):
            total += discount * rewards[row, step]
            discount *= gamma
            last[row] = window[row, step]
            if terminated[row, step]:  # a mere truncation still bootstraps
                discount = 0.0
                break
        returns[row], discounts[row] = total, discount
    return returns, discounts, last
