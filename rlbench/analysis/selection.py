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

# A finalist replaces the defaults if a one-sided paired t-test puts it ahead with this confidence.
CONFIDENCE = 0.9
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


def mean_interval(values: np.ndarray, confidence: float = 0.95) -> Estimate:
    """Return a mean with Student's interval, which suits few seeds better than a bootstrap."""
    mean = float(values.mean())
    error = values.std(ddof=1) / math.sqrt(len(values))
    margin = float(stats.t.ppf((1 + confidence) / 2, len(values) - 1) * error)
    return Estimate(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class FinalRound:
    """The best trials and the defaults, each trained on the same fresh seeds."""

    challengers: list[Finalist]
    defaults: Finalist | None  # None if the searched keys have no defaults that can run
    seeds: list[int]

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

    def gain(self, finalist: Finalist, confidence: float = 0.95) -> Estimate:
        """Return how far a finalist is ahead of the defaults, seed by seed."""
        if self.defaults is None or finalist is self.defaults:
            return Estimate(math.nan, math.nan, math.nan)
        return mean_interval(self.scores(finalist) - self.scores(self.defaults), confidence)

    @functools.cached_property
    def recommended(self) -> Finalist | None:
        """The best finalist that is ahead of the defaults, or else those. None if all failed."""
        if math.isnan(self.worst):
            return None
        return max(
            filter(self._is_ahead, self.challengers),
            key=lambda finalist: (-finalist.failures, self.scores(finalist).mean()),
            default=self.defaults,
        )

    def _is_ahead(self, finalist: Finalist) -> bool:
        if self.defaults is None:
            return True
        if finalist.failures != self.defaults.failures:
            return finalist.failures < self.defaults.failures
        return bool(self.gain(finalist, confidence=2 * CONFIDENCE - 1).low > 0)

    def verdict(self) -> str:
        """Return the recommendation and its evidence, in a sentence or two."""
        chosen = self.recommended
        if chosen is None:
            return "Every run of the final round failed, so nothing can be recommended."
        if self.defaults is None:
            return f"Recommended: {chosen.name}. These keys have no defaults to compare it with."
        if chosen is self.defaults:
            return "Recommended: the defaults. No trial was reliably ahead of them on fresh seeds."
        if chosen.failures < self.defaults.failures:
            return f"Recommended: {chosen.name}, which failed on fewer seeds than the defaults."
        gain = self.gain(chosen)
        value, low, high = (show(number, gain.high - gain.low, abs(gain.high)) for number in gain)
        text = f"Recommended: {chosen.name}, ahead of the defaults by {value} [{low}, {high}]."
        return text if gain.low > 0 else f"{text} More --final-seeds would make that surer."

    def table(self) -> Table:
        """Return a row for each finalist."""

        def cell(estimate: Estimate, with_failures: bool) -> Interval:
            value, low, high = estimate
            return Interval(value, low, high, len(self.seeds), with_failures, absent="")

        defaults_failed = bool(self.defaults and self.defaults.failures)
        rows: list[list[Value]] = [
            [
                finalist.name,
                cell(mean_interval(self.scores(finalist)), bool(finalist.failures)),
                cell(self.gain(finalist), bool(finalist.failures) or defaults_failed),
                "  ".join(
                    f"{key}={brief(value)}" for key, value in sorted(finalist.values.items())
                ),
            ]
            for finalist in self.finalists
        ]
        caption = (
            f"The mean return over {len(self.seeds)} seeds that the search never used, and its "
            "difference from that of the defaults on the same seeds, with 95% t-intervals."
        )
        header = ["finalist", "return", "over the defaults", "settings"]
        return Table("final_round", "Final round", caption, header, rows)
