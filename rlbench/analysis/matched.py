"""Scores at equal cost: the validation returns that groups had after the same steps or seconds."""

import math
from typing import NamedTuple

import numpy as np

from rlbench.analysis.comparison import Comparison, Group
from rlbench.analysis.options import Options, chosen

# An iteration is never cut short, so the validation that ends a budget lies a little past it.
SLACK = 1.05
MAX_RUNGS = 5  # so that the table fits a page


class Reading(NamedTuple):
    """Where a group's runs stood at some cost."""

    returns: np.ndarray  # each run's last validation by then; NaN if it had none, even at step 0
    untrained: int  # how many runs had none after step 0
    ended: bool  # whether the median run had ended before

    @property
    def is_measured(self) -> bool:
        """Whether most runs were being trained and validated then."""
        begun = 2 * self.untrained < len(self.returns) and not np.isnan(self.returns).any()
        return begun and not self.ended


def read(group: Group, axis: str, cost: float) -> Reading:
    returns, untrained = [], 0
    for run in group.scored:
        x, y = run.curve(axis)
        known = y[x <= SLACK * cost]
        returns.append(known[-1] if len(known) else run.untrained)
        untrained += not len(known)
    return Reading(np.array(returns), untrained, group.cost(axis) < cost)


def common_cost(comparison: Comparison, axis: str, options: Options) -> float:
    """The user's choice, or else the most that every group has spent, cut to three digits."""
    if given := chosen(getattr(options, f"at_{axis}"), comparison.names):
        return float(given)
    least = min(group.cost(axis) for group in comparison.scored)
    unit = 10.0 ** (math.floor(math.log10(max(least, 1e-9))) - 2)
    return min(least, float(f"{math.floor(least / unit) * unit:.3g}"))


def ladder(comparisons: list[Comparison], axis: str) -> list[float]:
    """Round costs at which some group was measured: 1, 10, 100, or 1, 3, 10 if they are few."""
    groups = [group for comparison in comparisons for group in comparison.scored]
    rungs = {
        (digit, power): cost
        for power in range(13)
        for digit in (1, 3)
        if (cost := digit * 10.0**power)
        and any(
            group.cost(axis) >= cost and read(group, axis, cost).is_measured for group in groups
        )
    }
    few = len(rungs) <= MAX_RUNGS
    return [cost for (digit, _), cost in rungs.items() if few or digit == 1][-MAX_RUNGS:]
