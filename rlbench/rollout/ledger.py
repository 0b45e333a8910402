"""The running totals of episodes that are being played."""

from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from rlbench.envs.batch import Step
from rlbench.kernels.jit import inline, kernel
from rlbench.rollout import info_totals
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.shaping import UNSHAPED, Shaping

RETURN, SHAPED, BEST, BEST_STEP, LENGTH = range(5)  # the columns of an episode's totals
SHAPING_FIELDS = len(Shaping._fields)


class Ledger:
    """A row for each lane. It applies the shaping, and so decides when an episode is over."""

    def __init__(self, lanes: int, shaping: Shaping) -> None:
        self.totals = np.zeros((lanes, 5))
        self.success = np.full(lanes, np.nan)
        self.agent_returns = np.zeros((lanes, 0))
        self.counts: dict[str, np.ndarray] = {}
        self.shaping = shaping
        self._shaping = np.array(shaping)
        self._ended = np.empty(lanes, bool)

    @property
    def lengths(self) -> np.ndarray:
        """How many steps each lane's episode has taken."""
        return self.totals[:, LENGTH].astype(np.int64)

    def add(self, lanes: np.ndarray, step: Step) -> np.ndarray | None:
        """Count a step of these lanes. Return a mask of those that it ended, or None if none."""
        if step.success is not None:
            self.success[lanes] = step.success
        if step.agent_rewards is not None:
            if not self.agent_returns.size:
                self.agent_returns = np.zeros((len(self.totals), step.agent_rewards.shape[1]))
            self.agent_returns[lanes] += step.agent_rewards
        if step.counts:
            for name, count in step.counts.items():
                self.counts.setdefault(name, np.zeros(len(self.totals)))[lanes] += count
        if step.info:
            info_totals.add(self.counts, len(self.totals), lanes, step.info)
        any_ended = _add(
            self.totals,
            lanes,
            step.rewards,
            step.terminated,
            step.truncated,
            self._shaping,
            self._ended,
        )
        return self._ended[: len(lanes)].copy() if any_ended else None

    def episodes(self, lanes: np.ndarray) -> Episodes:
        """Return a copy of what these lanes' episodes have come to."""
        totals = self.totals[lanes]
        return Episodes(
            returns=totals[:, RETURN].copy(),
            shaped_returns=totals[:, SHAPED].copy(),
            lengths=totals[:, LENGTH].astype(np.int64),
            success=self.success[lanes],
            agent_returns=self.agent_returns[lanes],
            seen=None,
            counts={name: count[lanes] for name, count in self.counts.items()} or None,
        )

    def clear(self, lanes: np.ndarray) -> None:
        """Begin new episodes in these lanes."""
        self.success[lanes] = np.nan
        for column in (self.totals, self.agent_returns, *self.counts.values()):
            column[lanes] = 0

    def state(self) -> dict[str, Any]:
        return {
            "totals": self.totals,
            "success": self.success,
            "agent_returns": self.agent_returns,
            "counts": self.counts,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a copy of a `state`."""
        self.totals = state["totals"].copy()
        self.success = state["success"].copy()
        self.agent_returns = state["agent_returns"].copy()
        self.counts = {name: count.copy() for name, count in state["counts"].items()}


def warm_up() -> None:
    """Load a first kernel, before which Numba spends most of a second setting itself up."""
    flags = np.zeros(0, dtype=bool)
    Ledger(0, UNSHAPED).add(np.arange(0), Step(None, np.zeros(0), flags, flags))


class Totals(NamedTuple):
    """One episode's row."""

    total: float
    shaped: float
    best: float  # the total when it last made progress
    best_step: float
    length: float


@inline
def tally(before: Totals, reward: float, ended: bool, shaping: Shaping) -> tuple[Totals, bool]:
    """Return an episode's totals after a step, and whether it is over.

    It has no branches but choices between numbers, so that a loop over it can be vectorised.
    """
    length = before.length + 1
    total = before.total + reward
    clipped = min(max(reward, shaping.low), shaping.high)
    shaped = before.shaped + clipped * shaping.scale + shaping.offset
    progressed = total > before.best + shaping.min_progress
    best = total if progressed else before.best
    best_step = length if progressed else before.best_step

    finished = ended | (length >= shaping.max_steps)
    stalled = (not finished) & (length - best_step >= shaping.patience)
    charge = shaping.cut_step_reward * max(shaping.horizon - length, 0.0)
    shaped = shaped + charge if stalled else shaped
    invalid = not abs(total) < np.inf
    total = np.nan if invalid else total
    shaped = np.nan if invalid else shaped
    return Totals(total, shaped, best, best_step, length), finished | stalled | invalid


@kernel
def _add(
    totals: np.ndarray,
    lanes: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    numbers: np.ndarray,
    ended: np.ndarray,
) -> bool:
    """Add a step to its lanes' totals, and mark the rows that it ended. Return whether any did."""
    shaping = Shaping(*to_fixed_tuple(numbers, SHAPING_FIELDS))  # type: ignore[call-arg]
    any_ended = False
    for row in range(len(lanes)):
        own = totals[np.uint64(lanes[row])]  # An unsigned index needs no test for negatives.
        before = Totals(own[RETURN], own[SHAPED], own[BEST], own[BEST_STEP], own[LENGTH])
        after, ended[row] = tally(before, rewards[row], terminated[row] or truncated[row], shaping)
        own[RETURN], own[SHAPED], own[BEST], own[BEST_STEP], own[LENGTH] = after
        any_ended |= ended[row]
    return any_ended
