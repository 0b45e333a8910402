"""Carrying out one trial of any sweep: a run for each seed, whose mean is its objective."""

import dataclasses
import math
import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

from rlbench.errors import InputError
from rlbench.loggers import progress
from rlbench.runs.folder import RunFolder
from rlbench.runs.loop import Callback
from rlbench.runs.settings import Job
from rlbench.studies.early_stopping import Hyperband, Levels, Validations, standing
from rlbench.studies.outcome import Outcome, attempt, failure
from rlbench.studies.search import Search
from rlbench.system import signals

Attempt = Callable[[Job, Callback | None], Outcome]  # carries out a run, until the callback's stop


class Rivals(NamedTuple):
    """The rule by which a trial is stopped early, and the trials that it is measured against."""

    rule: Hyperband
    levels: list[Levels]


class TrialOutcome(NamedTuple):
    """How a trial ended. The `score` of its outcome is its objective."""

    outcome: Outcome
    levels: Levels  # empty without early stopping


def attempt_quietly(job: Job, callback: Callback | None = None) -> Outcome:
    """Carry out a run, and show its progress only on a terminal."""
    return attempt(job, quiet=not sys.stdout.isatty(), callback=callback)


def run_trial(
    search: Search,
    drawn: list[str],
    rivals: Rivals | None = None,
    carry_out: Attempt = attempt_quietly,
) -> TrialOutcome:
    """Carry out a trial on each of the search's seeds, and print how it ended."""
    try:
        jobs = search.trial_jobs(drawn)
    except InputError as error:
        ended = TrialOutcome(failure(error), [])
    else:
        ended = _Trial(jobs, carry_out).run(rivals)
    print_outcome(ended.outcome)
    return ended


def print_outcome(outcome: Outcome, subject: str = "") -> None:
    """Print an outcome and its warnings, indented below a heading."""
    heading = "" if outcome.kind == "finished" else f"{outcome.kind}: "
    text = f"  {subject}{heading}{outcome.detail.strip()}"
    print(text, *outcome.lines()[1:], sep="\n", flush=True)


class _Trial:
    """The runs of one trial, which go from band to band together."""

    def __init__(self, jobs: list[Job], carry_out: Attempt) -> None:
        self.jobs = list(jobs)
        self.carry_out = carry_out

    def run(self, rivals: Rivals | None) -> TrialOutcome:
        levels: Levels = []
        for band in rivals.rule.bands() if rivals else ():
            assert rivals
            if failed := self._train_until(band):
                return TrialOutcome(failed, levels)
            runs = list(map(_validations, self.jobs))
            if (level := standing(runs, band)) is None:
                break
            levels.append(level)
            if not rivals.rule.passes(levels, rivals.levels):
                # Its best validation is partly luck, which no finished trial's objective has.
                score = statistics.fmean(run.returns[:band][-1] for run in runs)
                detail = f"{progress.score(score)} after {band} validation{'s' * (band > 1)}"
                return TrialOutcome(Outcome("stopped", detail, score=score), levels)
        outcomes = [self._train(index) for index in range(len(self.jobs))]
        return TrialOutcome(combined(outcomes), levels)

    def _train_until(self, band: int) -> Outcome | None:
        """Bring every run to a band. Return the outcome of one that does not get there."""
        for index, job in enumerate(self.jobs):
            if job.settings.fresh or not _validations(job).has_reached(band):
                outcome = self._train(index, until=band * job.settings.eval.every)
                if outcome.kind not in ("finished", "stopped"):
                    return outcome
        return None

    def _train(self, index: int, until: int | None = None) -> Outcome:
        """Carry out a run, to its end or to an iteration."""
        signals.check()
        job = self.jobs[index]
        # A fresh run starts again once, and not at every band.
        continuing = dataclasses.replace(job.settings, fresh=False)
        self.jobs[index] = dataclasses.replace(job, settings=continuing)
        return self.carry_out(job, (lambda row: row["iteration"] >= until) if until else None)


def _validations(job: Job) -> Validations:
    return Validations.of(RunFolder(job.path))


def combined(outcomes: list[Outcome]) -> Outcome:
    """Return the outcome of several seeds: the first failure among them, or else their mean."""
    warnings = tuple(dict.fromkeys(text for outcome in outcomes for text in outcome.warnings))
    failed = [outcome for outcome in outcomes if outcome.score == -math.inf]
    failed += [outcome for outcome in outcomes if outcome.score is None]
    if failed or len(outcomes) == 1:
        return (failed or outcomes)[0]._replace(warnings=warnings)
    scores = [outcome.score for outcome in outcomes if outcome.score is not None]
    mean = statistics.fmean(scores)
    detail = f"{progress.score(mean)}, the mean of {', '.join(map(progress.score, scores))}"
    return Outcome("finished", detail, warnings, mean)
