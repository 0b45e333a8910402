"""One run of a study as another machine gets it, and the file in which it answers."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rlbench.config.compose import compose
from rlbench.errors import Interrupted
from rlbench.runs.settings import Job
from rlbench.studies.outcome import Outcome, attempt, failure
from rlbench.system import atomic, signals
from rlbench.usercode import lookup


@dataclass(frozen=True)
class RemoteRun:
    """A call that carries out a run. It is composed anew, for the hardware that it finds."""

    launch_folder: str
    overrides: tuple[str, ...]
    outcome_file: Path

    @classmethod
    def of(cls, job: Job, outcome_file: Path) -> Self:
        return cls(os.getcwd(), (*job.overrides, *job.pinned), outcome_file)

    def __call__(self) -> None:
        """A job that is requeued exits in the launcher's signal handler, and leaves no outcome."""
        try:
            with lookup.inside(self.launch_folder), signals.handed_on():
                outcome = self._attempt()
        except Interrupted:
            outcome = Outcome("failed", "interrupted and saved. The same command continues it.")
        except Exception as error:  # the handler's refusal to requeue
            outcome = Outcome("failed", f"{error} The run is saved. The same command continues it.")
        atomic.write(self.outcome_file, json.dumps(outcome).encode())

    def checkpoint(self) -> Any:
        """submitit requeues the calls that have this method. The run's folder holds all else."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)

    def _attempt(self) -> Outcome:
        try:
            return attempt(compose(self.overrides))
        except Exception as error:
            return failure(error)


def read_outcome(file: Path) -> Outcome | None:
    """Return the outcome that a job has left, or None if it has left none so far."""
    if not file.exists():
        return None
    outcome = Outcome(*json.loads(file.read_bytes()))
    return outcome._replace(warnings=tuple(outcome.warnings))


def lost(what_happened: str, logs: Path | str) -> Outcome:
    """Return the outcome of a job that could leave none."""
    return Outcome("failed", f"{what_happened}, with no result. See the logs in {logs}")
