"""Scores at equal cost: the validation returns that groups had after the same steps or seconds."""

import math
from typing import NamedTuple

import numpy as np

from rlbench.analysis.comparison import Comparison
from rlbench.analysis.groups import Group
from rlbench.analysis.options import Options, chosen

# An iteration is never cut short, so the validation that ends a budget lies a little past it.
SLACK = 1.05
MAX_RUNGS = 5  # so that the table fits a page
ROUND_COSTS = [digit * 10.0**power for power in range(13) for digit in (1, 3)]


class Reading(NamedTuple):
    """Where a group's runs stood at some cost."""

    returns: np.ndarray  # each run's last validation by then; NaN if it had none, even at step 0
    untrained: int  # how many runs had none after step 0
    failed: int  # how many had failed by then
    ended: bool  # whether the median finished run had ended before

    @property
    def is_measured(self) -> bool:
        """Whether most runs were being trained and validated then."""
        begun = 2 * self.untrained < len(self.returns) and not np.isnan(self.returns).any()
        return begun and not self.ended


def read(group: Group, axis: str, cost: float) -> Reading:
    """Return where a group's runs stood after so many steps or seconds."""
    if group.is_baseline:
        return Reading(group.scores, untrained=0, failed=len(group.failed), ended=False)
    limit = SLACK * cost
    returns = []
    untrained = 0
    for run in group.counted:
        curve = group.curve(run, axis)
        known = curve.returns[curve.costs <= limit]
        if len(known):
            returns.append(known[-1])
        else:
            returns.append(group.untrained(run))
            untrained += 1
    failed = sum(run.costs[axis] <= limit for run in group.failed)
    ended = bool(group.finished) and group.cost(axis) < cost
    return Reading(np.array(returns), untrained, failed, ended)


def common_cost(comparison: Comparison, axis: str, options: Options) -> float:
    """Return the user's choice, or else the most that every learner has spent, to three digits."""
    if given := chosen(getattr(options, f"at_{axis}"), comparison.names):
        return float(given)
    # A group whose runs all failed early must not cut the others short.
    groups = [group for group in comparison.deciding if group.finished] or comparison.deciding
    least = min(group.cost(axis) for group in groups)
    unit = 10.0 ** (math.floor(math.log10(max(least, 1e-9))) - 2)
    return min(least, float(f"{math.floor(least / unit) * unit:.3g}"))


def ladder(comparisons: list[Comparison], axis: str) -> list[float]:
    """Return round costs at which some group was measured: 1, 10, 100, or 1, 3, 10 if few are."""
    groups = [group for comparison in comparisons for group in comparison.scored]

    def is_measured(cost: float) -> bool:
        lasting = (group for group in groups if group.cost(axis) >= cost)
        return any(read(group, axis, cost).is_measured for group in lasting)

    rungs = list(filter(is_measured, ROUND_COSTS))
    if len(rungs) > MAX_RUNGS:
        rungs = [cost for cost in rungs if cost in ROUND_COSTS[::2]]
    return rungs[-MAX_RUNGS:]
