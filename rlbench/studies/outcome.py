"""How one run of a study ended."""

import traceback
from typing import NamedTuple

from rlbench.errors import InputError, MismatchError, RunError
from rlbench.loggers.progress import Progress, describe_result
from rlbench.runs.run import execute
from rlbench.runs.settings import Job


class Outcome(NamedTuple):
    """A word for the summary, and the score or the reason."""

    kind: str  # finished, skipped, refused or failed
    detail: str


def attempt(job: Job, quiet: bool = False) -> Outcome:
    try:
        return Outcome("finished", describe_result(execute(job, Progress(quiet)).result))
    except Exception as error:
        return failure(error)


def failure(error: BaseException) -> Outcome:
    if isinstance(error, InputError):
        return Outcome("skipped" if isinstance(error, MismatchError) else "refused", str(error))
    text = str(error) if isinstance(error, RunError) else "".join(traceback.format_exception(error))
    return Outcome("failed", text)
