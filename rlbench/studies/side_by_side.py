"""Several runs at once on this machine, each in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from typing import IO, NamedTuple

from rlbench.config import overrides
from rlbench.launchers import mpi
from rlbench.launchers.settings import MultiprocessSettings
from rlbench.loggers.progress import describe_result
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import Job
from rlbench.studies.outcome import Outcome, with_record
from rlbench.system import machine, signals

# A run of its own, which ends when the study's process does.
_CHILD = (
    "import sys; from rlbench.cli.main import program;"
    "from rlbench.launchers.worker import exit_with;"
    "exit_with(int(sys.argv.pop(1))); sys.exit(program())"
)
MAX_ERROR = 10_000  # characters


class _Child(NamedTuple):
    """A run's process, and the file that takes its standard error."""

    process: subprocess.Popen[bytes]
    errors: IO[bytes]


def can_share_machine(job: Job) -> bool:
    """Return whether others can run beside it. Hogwild and MPI's ranks take the whole machine."""
    hogwild = job.settings.algo.capabilities.own_processes
    return job.settings.launcher.on_this_machine and not hogwild and not mpi.started_ranks()


def run_side_by_side(
    pending: dict[int, Job], slots: int, report: Callable[[int, Outcome], None]
) -> None:
    """Carry out the runs, `slots` at a time, and report each by its index as it ends."""
    queue = deque(pending)
    running: dict[int, _Child] = {}
    with signals.deferred():
        try:
            while queue or running:
                while queue and len(running) < slots:
                    index = queue.popleft()
                    running[index] = _start_child(pending[index], machine.cores() // slots)
                time.sleep(0.05)
                signals.check()
                for index, child in list(running.items()):
                    if child.process.poll() is not None:
                        del running[index]
                        report(index, _child_outcome(pending[index], child))
        finally:
            for child in running.values():
                child.process.send_signal(signal.SIGTERM)
            for child in running.values():
                child.process.wait()
                child.errors.close()


def _start_child(job: Job, cores: int) -> _Child:
    texts = [*job.overrides, *job.pinned]
    launcher = job.settings.launcher
    if not any(overrides.key_of(text).startswith("launcher") for text in texts):
        texts.append(f"launcher.workers={cores}" if cores > 1 else "launcher=local")
    elif isinstance(launcher, MultiprocessSettings) and launcher.workers is None:
        texts.append(f"launcher.workers={cores}")
    errors = tempfile.TemporaryFile()  # noqa: SIM115
    command = [sys.executable, "-c", _CHILD, str(os.getpid()), *texts]
    return _Child(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors), errors)


def _child_outcome(job: Job, child: _Child) -> Outcome:
    with child.errors:
        child.errors.seek(0)
        text = child.errors.read().decode(errors="replace")[-MAX_ERROR:].strip()
    folder = RunFolder(job.path)
    status = child.process.returncode
    if status == 0:
        if text:  # such as the warnings of a library
            print(text, file=sys.stderr, flush=True)
        outcome = Outcome("finished", describe_result(folder.record()["result"]))
    else:
        reason = text.removeprefix("error: ") or f"its process ended with status {status}."
        outcome = Outcome("refused" if status == 2 else "failed", reason)
    return with_record(outcome, folder)
