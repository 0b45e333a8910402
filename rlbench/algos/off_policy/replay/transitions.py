"""N-step transitions from the replay, with hindsight goals if asked for.

The replay holds one row per step: `inputs`, `actions`, `rewards`, `next_inputs`, `terminated`,
`success`, and `steps_left` in its piece of an episode, this one included. `links` leads from a
piece to the next. Images and action masks have columns of their own. The ring overwrites its oldest
rows first, so what follows a row is still there. With hindsight, every piece is a whole episode.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.off_policy.replay.links import windows
from rlbench.kernels.jit import kernel
from rlbench.system import notices

GoalFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of (achieved, desired) rows


class Transitions(NamedTuple):
    """Rows of the replay, each with the steps that follow it."""

    inputs: np.ndarray
    actions: np.ndarray  # of the first step
    returns: np.ndarray  # Σ γᵏ r over up to n steps, in float64
    steps: np.ndarray  # Σ γᵏ over the same steps
    discounts: np.ndarray  # γ to the number of those steps, or 0 after a termination
    terminal_discounts: np.ndarray  # γ to that number after a termination, or else 0
    later_log_probs: np.ndarray | None  # Σ γᵏ log π over them but the first, if it is stored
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
    window, counts = windows(replay, rows, n_step)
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

    returns, steps, discounts, terminal_discounts = _discount(rewards, terminated, counts, gamma)
    later_log_probs = None
    if n_step > 1 and "log_probs" in stored:
        later_log_probs = _later_sums(stored["log_probs"][window], counts, gamma)
    last = window[np.arange(len(rows)), counts - 1]
    next_inputs = stored["next_inputs"].take(last, axis=0)
    if hindsight:
        next_inputs[:, hindsight.desired] = inputs[:, hindsight.desired]
    return Transitions(
        inputs=inputs,
        actions=stored["actions"].take(rows, axis=0),
        returns=returns,
        steps=steps,
        discounts=discounts,
        terminal_discounts=terminal_discounts,
        later_log_probs=later_log_probs,
        next_inputs=next_inputs,
        last_rows=last,
    )


@kernel
def _discount(
    rewards: np.ndarray, terminated: np.ndarray, counts: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Sum the first `counts` of each (rows, n) window, and shorten a count at a termination."""
    returns = np.zeros(len(rewards))
    steps = np.zeros(len(rewards))
    discounts = np.zeros(len(rewards), np.float32)
    terminal_discounts = np.zeros(len(rewards))
    for row in range(len(rewards)):
        discount = 1.0
        for step in range(counts[row]):
            returns[row] += discount * rewards[row, step]
            steps[row] += discount
            discount *= gamma
            if terminated[row, step]:  # A mere truncation still bootstraps.
                counts[row] = step + 1
                terminal_discounts[row] = discount
                discount = 0.0
                break
        discounts[row] = discount
    return returns, steps, discounts, terminal_discounts


@kernel
def _later_sums(values: np.ndarray, counts: np.ndarray, gamma: float) -> np.ndarray:
    sums = np.zeros(len(values), np.float32)
    for row in range(len(values)):
        discount = 1.0
        for step in range(1, counts[row]):
            discount *= gamma
            sums[row] += discount * values[row, step]
    return sums
