"""A trial that a W&B agent has started. To the server it is one run, whatever its seeds."""

import math
import os
from typing import Any

from rlbench.config import overrides
from rlbench.config.yaml_file import read_yaml
from rlbench.loggers.logger import Logger, open_logger
from rlbench.loggers.settings import LoggerSettings
from rlbench.runs.folder import RunFolder
from rlbench.runs.loop import Callback
from rlbench.runs.settings import Job
from rlbench.studies.early_stopping import Hyperband, Validations
from rlbench.studies.outcome import Outcome, attempt
from rlbench.studies.search import Search, split_off_seeds
from rlbench.studies.stored_trials import runs_by_trial
from rlbench.studies.sweep_file import STOPPING, as_overrides
from rlbench.studies.trials import Rivals, run_trial
from rlbench.system import signals


def run_agent_trial(texts: list[str]) -> int:
    """Carry out a trial, and return the exit status. Its file keeps types that arguments lose."""
    stored = read_yaml(os.environ["WANDB_SWEEP_PARAM_PATH"])
    values = {key: item["value"] for key, item in stored.items() if isinstance(item, dict)}
    given = [text for text in texts if overrides.key_of(text) not in values]
    rules = [text for text in given if overrides.key_of(text) == STOPPING]
    own = [text for text in given if text not in rules]
    fixed, seeds = split_off_seeds(["logger=wandb", *own, *as_overrides(values)])
    search = Search(os.environ["WANDB_SWEEP_ID"], fixed, list(values), seeds)
    rivals = _rivals(search, Hyperband.of(overrides.parse(rules)[-1].value)) if rules else None

    mirror = _TrialMirror()
    with signals.deferred():
        try:
            outcome = run_trial(search, [], rivals, mirror.carry_out).outcome
            if outcome.kind not in ("skipped", "refused"):
                mirror.end(search.trial_jobs([]), outcome)
        finally:
            mirror.close()
    # A few failed processes end an agent, which a trial that cannot fit or that diverges must not.
    return 0 if outcome.diverged else {"failed": 1, "refused": 2}.get(outcome.kind, 0)


def _rivals(search: Search, rule: Hyperband) -> Rivals:
    """Return the trials that this machine's folder holds, with how far each has come."""
    trials = runs_by_trial(search)
    return Rivals(rule, [rule.levels(list(map(Validations.of, runs))) for runs in trials])


class _TrialRecord(RunFolder):
    """The folder of a trial's first seed, with the ending of the whole trial in its record."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder.path)
        self.ending: dict[str, Any] = {"status": "interrupted"}

    def record(self) -> dict[str, Any]:
        return super().record() | self.ending


class _TrialMirror:
    """Keeps the trial's W&B run open while its seeds take turns. It has the first seed's curves."""

    def __init__(self) -> None:
        self._first: Job | None = None
        self._record: _TrialRecord | None = None
        self._logger: Logger | None = None

    def carry_out(self, job: Job, callback: Callback | None) -> Outcome:
        self._first = self._first or job
        is_first = job.settings.seed == self._first.settings.seed

        def logger_for(folder: RunFolder) -> Logger:
            if not is_first:
                return Logger(None, folder, print)
            return _Lent(self._open(job.settings.logger, folder))

        return attempt(job, callback=callback, logger_for=logger_for)

    def end(self, jobs: list[Job], outcome: Outcome) -> None:
        """Give the W&B run the trial's objective, or mark it as failed."""
        first = self._first or jobs[0]
        if not (folder := RunFolder(first.path)).exists():
            return
        self._open(first.settings.logger, folder)  # A trial that was drawn before has not trained.
        assert self._record
        self._record.ending = {"status": "failed"}
        if outcome.score is not None and math.isfinite(outcome.score):
            result = {"return_mean": outcome.score, "seeds": "validation"}
            self._record.ending = {"status": "finished", "result": result}

    def close(self) -> None:
        if self._logger:
            self._logger.close()

    def _open(self, settings: LoggerSettings, folder: RunFolder) -> Logger:
        if self._logger is None:
            self._record = _TrialRecord(folder)
            self._logger = open_logger(settings, self._record, print)
        return self._logger


class _Lent(Logger):
    """Passes rows on to a logger that outlives the run."""

    def __init__(self, logger: Logger) -> None:
        super().__init__(None, logger.folder, logger.say)
        self._logger = logger

    def log(self, row: dict[str, Any]) -> None:
        self._logger.log(row)
