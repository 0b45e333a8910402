"""How one run of a study or a sweep ended."""

import math
import traceback
from collections.abc import Sequence
from typing import Literal, NamedTuple

from rlbench.errors import DivergedError, InputError, MismatchError, RunError
from rlbench.loggers.progress import Progress, describe_result
from rlbench.runs import diagnosis
from rlbench.runs.failure import failed_by_itself
from rlbench.runs.folder import RunFolder
from rlbench.runs.loop import Callback
from rlbench.runs.run import LoggerFor, execute
from rlbench.runs.settings import Job
from rlbench.usercode.arguments import without_variables

Kind = Literal["finished", "stopped", "skipped", "refused", "failed"]


class Outcome(NamedTuple):
    """A word for the summary, the result or the reason, and what the run's record adds."""

    kind: Kind
    detail: str
    warnings: tuple[str, ...] = ()
    # Minus infinity if the run failed by itself, and None if it says nothing of its settings.
    score: float | None = None
    diagnoses: Sequence[str] = ()  # as lines
    diverged: bool = False

    def lines(self) -> list[str]:
        """Return the last line of the detail, and a line for each warning and diagnosis."""
        last_line = self.detail.strip().rpartition("\n")[2]
        notes = [*(f"Warning: {message}" for message in self.warnings), *self.diagnoses]
        return [last_line, *(f"  {note}" for note in notes)]


def attempt(
    job: Job,
    quiet: bool = False,
    callback: Callback | None = None,
    logger_for: LoggerFor | None = None,
) -> Outcome:
    """Carry out a run, and return how it ended. Only an interruption is raised."""
    try:
        finished = execute(job, Progress(quiet), callback=callback, logger_for=logger_for)
    except Exception as error:
        return with_record(failure(error), RunFolder(job.path))
    if not finished.result:
        return Outcome("stopped", "by its callback")
    outcome = Outcome("finished", describe_result(finished.result))
    return with_record(outcome, RunFolder(finished.dir))


def failure(error: BaseException) -> Outcome:
    """Return the outcome of a run that an error has ended, or has kept from starting."""
    is_explained = isinstance(error, InputError | RunError)
    text = str(error) if is_explained else "".join(traceback.format_exception(error))
    kind: Kind = "failed"
    if isinstance(error, InputError):
        kind = "skipped" if isinstance(error, MismatchError) else "refused"
    return Outcome(kind, without_variables(text), diverged=isinstance(error, DivergedError))


def with_record(outcome: Outcome, folder: RunFolder) -> Outcome:
    """Add a run's warnings and score, unless it never started and the folder is another run's."""
    if outcome.kind not in ("finished", "failed"):
        return outcome
    try:
        record = folder.record()
    except InputError:
        return outcome
    score = record["result"]["return_mean"] if record["result"] else None
    if failed_by_itself(record):
        score = -math.inf
    return outcome._replace(
        warnings=tuple(record["warnings"]), score=score, diagnoses=diagnosis.lines(record)
    )
