"""A group of runs that differ only in their seed, and the returns that they count with."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from rlbench.analysis import statistics
from rlbench.analysis.names import Config, Names
from rlbench.analysis.runs import AXES, LoadedRun
from rlbench.analysis.statistics import Curve, Estimate


def is_scripted(run: LoadedRun) -> bool:
    """Return whether a run only tested a policy that the user wrote."""
    return bool(run.config["algo.family"] == "scripted")


@dataclass(frozen=True)
class Group:
    """Runs that differ in nothing but their seed.

    A run that failed by itself counts, with the worst return that its environment has seen. One
    that is still going, was killed or lost its machine does not count.

    The runs of `algo=scripted` are a baseline. It costs nothing, and has its test return at every
    cost.
    """

    names: Names
    runs: list[LoadedRun]
    worst: float  # what a failure counts as; NaN if no run on the environment has any return

    @property
    def label(self) -> str:
        return self.names.label

    @property
    def config(self) -> Config:
        return self.runs[0].config

    @property
    def is_baseline(self) -> bool:
        return is_scripted(self.runs[0])

    @functools.cached_property
    def finished(self) -> list[LoadedRun]:
        """The runs that have a test return."""
        return [run for run in self.runs if run.score is not None]

    @functools.cached_property
    def failed(self) -> list[LoadedRun]:
        """The runs that failed by themselves."""
        return [run for run in self.runs if run.failed]

    @functools.cached_property
    def counted(self) -> list[LoadedRun]:
        """The runs that enter the statistics, by seed."""
        if math.isnan(self.worst):
            return []
        counted = [run for run in self.runs if run.score is not None or run.failed]
        # A baseline plays the same test under every seed, and a repeat of it is no further sample.
        if self.is_baseline and len({run.rank for run in counted}) == 1:
            return counted[:1]
        return counted

    @property
    def validated(self) -> list[LoadedRun]:
        """The counted runs that have a curve."""
        if self.is_baseline:
            return []
        return [run for run in self.counted if len(run.validations) or run.failed]

    @property
    def ranks(self) -> np.ndarray:
        """The test returns, for statistics of order. A failure is below every return."""
        return np.array([run.rank for run in self.counted], dtype=float)

    @property
    def scores(self) -> np.ndarray:
        """The test returns, with the worst return for each failure."""
        return np.maximum(self.ranks, self.worst)

    @property
    def counts(self) -> str:
        return f"{len(self.finished)} of {len(self.runs)}"

    @functools.cached_property
    def estimate(self) -> Estimate:
        """The IQM of the scores, with its interval."""
        return statistics.iqm_interval(self.scores)

    def cost(self, axis: str) -> float:
        """Return the median steps or seconds of the finished runs, or else of the failed ones."""
        if self.is_baseline:
            return 0.0
        costs = [run.costs[axis] for run in self.finished or self.failed]
        return float(np.median(costs or math.nan))

    def curve(self, run: LoadedRun, axis: str) -> Curve:
        """Return a run's validations. An invalid one is the worst, as is all after a failure."""
        costs = run.validated_at[axis]
        returns = np.nan_to_num(run.validations, nan=self.worst)
        if run.failed:
            return Curve(np.r_[costs, run.costs[axis]], np.r_[returns, self.worst])
        return Curve(costs, returns)

    def untrained(self, run: LoadedRun) -> float:
        """Return a run's validation at step 0, or NaN. A failed run with none has the worst."""
        return self.worst if run.failed and math.isnan(run.untrained) else run.untrained

    @functools.cached_property
    def curves(self) -> dict[str, tuple[np.ndarray, Estimate]]:
        """The IQM of validation returns on each axis. It starts at 0 if all runs have that."""
        if not self.validated:
            return {}
        starts = [self.untrained(run) for run in self.validated]
        common = {}
        for axis in AXES:
            curves = [self.curve(run, axis) for run in self.validated]
            if not np.isnan(starts).any():
                curves = [
                    Curve(np.r_[0, curve.costs], np.r_[start, curve.returns])
                    for curve, start in zip(curves, starts, strict=True)
                ]
            common[axis] = statistics.common_curve(curves)
        return common
