"""What a sweep has found: its trials, its final round, and what follows from that round."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import stats

from rlbench.analysis.names import brief
from rlbench.analysis.numbers import show
from rlbench.analysis.statistics import Estimate
from rlbench.analysis.table import Interval, Table, Value

DEFAULTS = "defaults"


@dataclass(frozen=True)
class ScoredTrial:
    """One draw of the searched keys, and how its seeds did."""

    values: dict[str, Any]  # by dotted key
    scores: list[float]  # of the seeds that have not failed; last validations if it was stopped
    failures: int
    stopped_after: int | None  # the iterations that it had, if it was stopped early
    steps: int  # of all its seeds

    @property
    def objective(self) -> float:
        """The mean over seeds, or NaN if all of them failed."""
        return float(np.mean(self.scores)) if self.scores else math.nan

    @property
    def state(self) -> Literal["finished", "stopped early", "failed"]:
        if self.failures:
            return "failed"
        return "finished" if self.stopped_after is None else "stopped early"

    @property
    def merit(self) -> tuple[float, float, float]:
        """A failure is worse than any score, and an early stop worse than a later one or none."""
        failed_share = self.failures / (self.failures + len(self.scores))
        lasted = math.inf if self.stopped_after is None else self.stopped_after
        return -failed_share, lasted, self.objective if self.scores else -math.inf


@dataclass(frozen=True, eq=False)
class Finalist:
    """Settings in the final round, which are those of a trial or the defaults."""

    name: str
    values: dict[str, Any]  # of the searched keys
    returns: np.ndarray  # on each fresh seed; minus infinity where the run failed

    @property
    def failures(self) -> int:
        return int(np.isinf(self.returns).sum())


def mean_interval(values: np.ndarray) -> Estimate:
    """Return a mean with Student's 95% interval, which suits few seeds better than a bootstrap."""
    mean = float(values.mean())
    error = values.std(ddof=1) / math.sqrt(len(values))
    margin = float(stats.t.ppf(0.975, len(values) - 1) * error)
    return Estimate(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class FinalRound:
    """The best trials and the defaults, trained on the same fresh seeds.

    After a run-off, one challenger and the defaults have further seeds.
    """

    challengers: list[Finalist]
    defaults: Finalist | None  # None if the searched keys have no defaults that can run

    @property
    def finalists(self) -> list[Finalist]:
        return [*self.challengers, *filter(None, [self.defaults])]

    @functools.cached_property
    def worst(self) -> float:
        """The return that a failed run counts with, as in reports. NaN if every run failed."""
        returns = np.concatenate([finalist.returns for finalist in self.finalists])
        return float(min(returns[np.isfinite(returns)], default=math.nan))

    def scores(self, finalist: Finalist) -> np.ndarray:
        """Return a finalist's returns, with the worst for each failure."""
        return np.maximum(finalist.returns, self.worst)

    def gain(self, finalist: Finalist) -> Estimate:
        """Return how far a finalist is ahead of the defaults on its own seeds, seed by seed."""
        if self.defaults is None or finalist is self.defaults:
            return Estimate(math.nan, math.nan, math.nan)
        own = self.scores(finalist)
        return mean_interval(own - self.scores(self.defaults)[: len(own)])

    @functools.cached_property
    def recommended(self) -> Finalist | None:
        """The best finalist that is clearly ahead of the defaults, or else those.

        It is None if every run failed.
        """
        if math.isnan(self.worst):
            return None
        ahead = filter(self._is_clearly_ahead, self.challengers)
        return max(ahead, key=self._merit, default=self.defaults)

    @property
    def contender(self) -> Finalist | None:
        """The challenger for a run-off: the best, if none is clearly ahead and it is ahead."""
        if not self.challengers or self.recommended is not self.defaults:
            return None
        best = max(self.challengers, key=self._merit)
        return best if self._more_failures(best) == 0 and self.gain(best).value > 0 else None

    def _merit(self, finalist: Finalist) -> tuple[float, float]:
        return -finalist.failures / len(finalist.returns), float(self.scores(finalist).mean())

    def _more_failures(self, finalist: Finalist) -> int:
        """Return on how many more of its seeds a finalist failed than the defaults did."""
        if self.defaults is None:
            return finalist.failures
        on_those = self.defaults.returns[: len(finalist.returns)]
        return finalist.failures - int(np.isinf(on_those).sum())

    def _is_clearly_ahead(self, finalist: Finalist) -> bool:
        if self.defaults is None:
            return True
        more = self._more_failures(finalist)
        return more < 0 if more else bool(self.gain(finalist).low > 0)

    def verdict(self) -> str:
        """Return the recommendation and its evidence, in a sentence or two."""
        chosen = self.recommended
        if chosen is None:
            return "Every run of the final round failed, so nothing can be recommended."
        if self.defaults is None:
            return f"Recommended: {chosen.name}. These keys have no defaults to compare it with."
        if chosen is self.defaults:
            return "Recommended: the defaults. No trial was clearly ahead of them on fresh seeds."
        if self._more_failures(chosen):
            return f"Recommended: {chosen.name}, which failed on fewer seeds than the defaults."
        gain = self.gain(chosen)
        value, low, high = (show(number, gain.high - gain.low, gain.high) for number in gain)
        return f"Recommended: {chosen.name}, ahead of the defaults by {value} [{low}, {high}]."

    def table(self) -> Table:
        """Return a row for each finalist."""
        caption = (
            "The mean return on seeds that the search never used, and its difference from that of "
            "the defaults on the same seeds, with 95% t-intervals."
        )
        header = ["finalist", "seeds", "return", "over the defaults", "settings"]
        rows = list(map(self._row, self.finalists))
        return Table("final_round", "Final round", caption, header, rows)

    def _row(self, finalist: Finalist) -> list[Value]:
        seeds = len(finalist.returns)
        failed = bool(finalist.failures)
        either_failed = failed or bool(self._more_failures(finalist))
        mean = mean_interval(self.scores(finalist))
        gain = self.gain(finalist)
        settings = [f"{key}={brief(value)}" for key, value in sorted(finalist.values.items())]
        return [
            finalist.name,
            seeds,
            Interval(mean.value, mean.low, mean.high, seeds, failed),
            Interval(gain.value, gain.low, gain.high, seeds, either_failed, absent=""),
            "  ".join(settings),
        ]
