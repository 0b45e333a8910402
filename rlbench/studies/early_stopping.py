"""A sweep file's `early_terminate`: asynchronous successive halving (Li et al. 2020).

A band is a number of validations. A trial pauses at each band, and goes on only if it is among the
best of the trials that have come so far.
"""

import contextlib
import itertools
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from rlbench.errors import InputError
from rlbench.runs.folder import RunFolder

DEFAULT_ETA = 3  # as on W&B

Levels = list[float]  # a trial's standing at each band that it has come to


class Validations(NamedTuple):
    """A run's validation returns so far, and whether there will be no more."""

    returns: list[float]
    finished: bool

    @classmethod
    def of(cls, folder: RunFolder) -> Self:
        """Read a run folder. One that is missing or damaged has come nowhere."""
        with contextlib.suppress(InputError):
            finished = folder.record()["status"] == "finished"
            rows = [row for row in folder.readable_rows() if "eval/return_mean" in row]
            returns = [row["eval/return_mean"] for row in rows]
            return cls([-math.inf if value is None else value for value in returns], finished)
        return cls([], finished=False)

    def has_reached(self, band: int) -> bool:
        return len(self.returns) >= (1 if self.finished else band)


def standing(runs: list[Validations], band: int) -> float | None:
    """Return the mean over a trial's seeds of each one's best validation by a band.

    It is None if a seed has yet to come so far, or if all have ended by then.
    """
    if not all(run.has_reached(band) for run in runs):
        return None
    if all(run.finished and len(run.returns) <= band for run in runs):
        return None
    return statistics.fmean(max(run.returns[:band]) for run in runs)


@dataclass(frozen=True)
class Hyperband:
    """Where the bands lie, and what share of the trials passes each."""

    eta: float
    min_iter: int | None
    max_iter: int | None
    s: int | None

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """Return the rule of a block that W&B's schema has passed."""
        eta = given.get("eta", DEFAULT_ETA)
        rule = cls(eta, given.get("min_iter"), given.get("max_iter"), given.get("s"))
        if eta <= 1:
            raise InputError(f"early_terminate.eta: must be above 1; got {eta}.")
        if next(rule.bands(), None) is None:
            raise InputError(
                "early_terminate: gives no point at which to stop. Set min_iter to a number of "
                "validations from 1, or give s and a max_iter of at least eta."
            )
        return rule

    def bands(self) -> Iterator[int]:
        """Yield the bands in rising order, as W&B places them. There may be no end to them."""
        if self.max_iter:
            powers = range(self.s or 0, 0, -1)
            places: Iterator[float] = (self.max_iter * self.eta**-power + 1e-9 for power in powers)
        elif first := self.min_iter:
            places = (first * self.eta**power for power in itertools.count())
        else:
            return
        yield from (band for band, _ in itertools.groupby(map(int, places)) if band >= 1)

    def levels(self, runs: list[Validations]) -> Levels:
        """Return a stored trial's standing at each band that it has come to."""
        levels = []
        for band in self.bands():
            if (level := standing(runs, band)) is None:
                break
            levels.append(level)
        return levels

    def passes(self, own: Levels, others: list[Levels]) -> bool:
        """Return whether a trial is in the best 1/eta of those that came to its latest band."""
        rivals = [levels[len(own) - 1] for levels in others if len(levels) >= len(own)]
        better = sum(rival > own[-1] for rival in rivals)
        return better < math.ceil((len(rivals) + 1) / self.eta)
