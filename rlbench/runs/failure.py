"""Whether a run failed by itself, or for a cause outside it.

A run that fails by itself would fail again on any machine, so its failure is a result of its
settings. Reports and sweeps count it as the worst. To leave it out would favour unstable settings.
"""

from typing import Any

from rlbench.errors import DivergedError, InputError, RunError
from rlbench.launchers.launcher import TaskError, WorkerLostError


def has_outside_cause(error: BaseException) -> bool:
    """Return whether the machine or the user's input ended the run, and not its own course."""
    if isinstance(error, WorkerLostError):
        return True
    if isinstance(error, DivergedError | TaskError):
        return False
    return isinstance(error, RunError | InputError | OSError | MemoryError | KeyboardInterrupt)


def failed_by_itself(record: dict[str, Any]) -> bool:
    """Return whether the run of a `run.json` diverged, raised an error, or met NaN in its test."""
    if record["status"] == "finished":
        return record["result"]["return_mean"] is None
    return record["status"] == "failed" and not record.get("outside_cause")
