"""The trials in a sweep's folder, whichever process has trained them."""

import contextlib
import math
import shlex
from collections import defaultdict
from typing import NamedTuple

from rlbench.analysis.selection import ScoredTrial
from rlbench.config import overrides
from rlbench.errors import InputError
from rlbench.runs.failure import failed_by_itself
from rlbench.runs.folder import RunFolder, find_runs
from rlbench.studies.early_stopping import Validations
from rlbench.studies.search import FINAL, Search


class StoredTrial(NamedTuple):
    """A trial's scores, and the overrides that were drawn for it."""

    scored: ScoredTrial
    drawn: list[str]


def runs_by_trial(search: Search) -> list[list[RunFolder]]:
    """Return the runs of each trial that has one for every seed of the search."""
    trials = defaultdict(list)
    for run in find_runs(search.folder):
        with contextlib.suppress(InputError):  # A damaged run has no say.
            # The final round lies one folder deeper, so an environment may have its name too.
            parts = run.path.relative_to(search.folder.absolute()).parts
            if parts[0] != FINAL or len(parts) == 3:
                trials[run.variant()].append(run)
    return [runs for runs in trials.values() if len(runs) >= len(search.seeds)]


def ranked_trials(search: Search) -> list[StoredTrial]:
    """Return the trials that say something of their settings, the best first."""
    trials = filter(None, (_read(runs, search.searched) for runs in runs_by_trial(search)))
    return sorted(trials, key=lambda trial: trial.scored.merit, reverse=True)


def _read(runs: list[RunFolder], searched: list[str]) -> StoredTrial | None:
    """Return a trial, or None if a seed of it is still going or has lost its machine."""
    records = [run.record() for run in runs]
    sound = [pair for pair in zip(runs, records, strict=True) if not failed_by_itself(pair[1])]
    failures = len(records) - len(sound)
    stopped = [record for _, record in sound if record["status"] != "finished"]
    if not failures and any(record["status"] != "interrupted" for record in stopped):
        return None
    if stopped:
        lasts = [last for run, _ in sound for last in Validations.of(run).returns[-1:]]
        scores = list(filter(math.isfinite, lasts))
    else:
        scores = [record["result"]["return_mean"] for _, record in sound]
    if not failures and len(scores) < len(records):
        return None

    given = overrides.parse(shlex.split(records[0]["command"])[3:])
    drawn = [override for override in given if override.key in searched]
    scored = ScoredTrial(
        values={override.key: override.value for override in drawn},
        scores=scores,
        failures=failures,
        stopped_after=min((record["iterations"] for record in stopped), default=None),
        steps=sum(record["steps"] for record in records),
    )
    return StoredTrial(scored, [override.text for override in drawn])
