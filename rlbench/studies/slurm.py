"""A study on Slurm. Its jobs outlive the command, and the same command finds them again."""

import json
import math
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from rlbench.errors import RunError
from rlbench.runs import lock
from rlbench.runs.settings import Job
from rlbench.studies import submitit_plugin
from rlbench.studies.outcome import Outcome
from rlbench.studies.remote_run import RemoteRun, lost, read_outcome
from rlbench.system import atomic, signals

LEDGER = "jobs.json"  # each run folder's job, beside the studies' logs
SHORTEST_POLL = 1.0  # seconds
LONGEST_POLL = 30.0  # which it grows to, since a cluster's controller is everyone's
ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
)


class Submitted(NamedTuple):
    """A run's job."""

    id: str
    outcome_file: str
    logs: str


def launch(
    pending: dict[int, Job],
    settings: dict[str, Any],
    logs: Path,
    report: Callable[[int, Outcome], None],
) -> None:
    """Submit the runs that have no job in the queue, and wait for all of them."""
    logs.parent.mkdir(parents=True, exist_ok=True)
    # No signal and no second command may come between a submission and its entry in the ledger.
    with lock.holding(logs.parent, patience=math.inf), signals.deferred():
        jobs = _queue(pending, settings, logs, report)
    if jobs:
        print(
            "The jobs go on if you press Ctrl-C or log out, and the same command waits for them "
            f"again. To end them: scancel {' '.join(_arrays(list(jobs.values())))}",
            flush=True,
        )
        _follow(jobs, report)


def _queue(
    pending: dict[int, Job],
    settings: dict[str, Any],
    logs: Path,
    report: Callable[[int, Outcome], None],
) -> dict[int, Submitted]:
    """Return each run's job: the one that is queued already, or else a new one."""
    executor = submitit_plugin.executor(settings)
    ledger = logs.parent / LEDGER
    queued = _still_queued(ledger)
    folders = {index: str(job.path) for index, job in pending.items()}
    if earlier := [queued[folder] for folder in folders.values() if folder in queued]:
        print(f"Already in Slurm's queue: {_listed(earlier)}", flush=True)

    new = [index for index, folder in folders.items() if folder not in queued]
    array_size = _array_size()
    for start in range(0, len(new), array_size):
        indices = new[start : start + array_size]
        logs.mkdir(exist_ok=True)
        runs = [RemoteRun.of(pending[index], logs / f"{index}.json") for index in indices]
        try:
            with submitit_plugin.cores_passed_on(settings):
                array = _submit(executor, runs)
        except RuntimeError as error:  # submitit's, with what sbatch said
            for index in indices:
                report(index, Outcome("refused", f"Slurm did not take its job: {error}"))
            continue
        for index, job in zip(indices, array, strict=True):
            queued[folders[index]] = job
        atomic.write(ledger, json.dumps(queued).encode())
        print(f"Submitted to Slurm: {_listed(array)}", flush=True)
        signals.check()
    return {index: queued[folder] for index, folder in folders.items() if folder in queued}


def _submit(executor: Any, runs: list[RemoteRun]) -> list[Submitted]:
    return [
        Submitted(job.job_id, str(run.outcome_file), str(job.paths.folder))
        for run, job in zip(runs, executor.submit_array(runs), strict=True)
    ]


def _still_queued(ledger: Path) -> dict[str, Submitted]:
    try:
        entries = json.loads(ledger.read_bytes()) if ledger.exists() else {}
        jobs = {folder: Submitted(*entry) for folder, entry in entries.items()}
    except (ValueError, TypeError, AttributeError):
        raise RunError(
            f"{ledger}: is damaged. Delete it once `squeue --me` shows no job of this study."
        ) from None
    states = _states()
    return {folder: job for folder, job in jobs.items() if _is_alive(job, states)}


def _follow(jobs: dict[int, Submitted], report: Callable[[int, Outcome], None]) -> None:
    """Wait for the jobs, and report each one's outcome as it ends."""
    started = time.monotonic()
    last_error = ""
    ended: dict[int, str] = {}  # how each job has ended, if it had left no outcome by then
    while jobs:
        time.sleep(min(max(SHORTEST_POLL, (time.monotonic() - started) / 10), LONGEST_POLL))
        try:
            states = _states()
        except RunError as error:
            if str(error) != last_error:
                print(f"Still waiting. {error}", file=sys.stderr, flush=True)
            last_error = str(error)
            states = {job.id: "UNKNOWN" for job in jobs.values()}  # All count as alive.
        for index, job in list(jobs.items()):
            outcome = read_outcome(Path(job.outcome_file))
            if _is_alive(job, states):
                ended.pop(index, None)
            elif index in ended:
                outcome = outcome or lost(f"Slurm job {job.id} {ended[index]}", job.logs)
            else:  # one more look, since a network file system shows a new file late
                ended[index] = f"ended as {states[job.id]}" if job.id in states else "is gone"
            if outcome:
                report(index, outcome)
                del jobs[index]


def _is_alive(job: Submitted, states: dict[str, str]) -> bool:
    return job.id in states and states[job.id] not in ENDED


def _states() -> dict[str, str]:
    """Return the state of the user's jobs, also of those just ended. It needs no accounting."""
    listing = _ask("squeue", "--me", "--all", "--array", "--states=all", "-h", "--format=%i %T")
    return dict(re.findall(r"^(\S+) (\S+)$", listing, re.MULTILINE))


def _array_size() -> int:
    """Return the most jobs that one array may have. A cluster without arrays says 0."""
    config = _ask("scontrol", "show", "config")
    limits = re.findall(r"\b(?:MaxArraySize|max_array_tasks) *= *(\d+)", config)
    return max(1, min(map(int, limits), default=1001))


def _ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except subprocess.CalledProcessError as error:
        raise RunError(f"Slurm's {command[0]} failed: {error.stderr.strip()}") from None
    except OSError as error:
        raise RunError(f"Slurm's {command[0]} cannot be run: {error.strerror}.") from None


def _arrays(jobs: list[Submitted]) -> dict[str, list[str]]:
    arrays: dict[str, list[str]] = {}
    for job in jobs:
        arrays.setdefault(job.id.partition("_")[0], []).append(job.id)
    return arrays


def _listed(jobs: list[Submitted]) -> str:
    return ", ".join(
        f"job {ids[0]}" if len(ids) == 1 else f"{len(ids):,} jobs of array {array}"
        for array, ids in _arrays(jobs).items()
    )
