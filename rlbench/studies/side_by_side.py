"""Several runs at once on this machine, each in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from typing import IO

from rlbench import machine, signals
from rlbench.config import overrides
from rlbench.launchers import mpi
from rlbench.launchers.settings import MultiprocessSettings
from rlbench.loggers.progress import describe_result
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import Job
from rlbench.studies.outcome import Outcome

# A run of its own, which ends when the study's process does.
_CHILD = (
    "import sys; from rlbench.cli.main import program;"
    "from rlbench.launchers.worker import exit_with;"
    "exit_with(int(sys.argv.pop(1))); sys.exit(program())"
)


def can_share_machine(job: Job) -> bool:
    """Hogwild has processes of its own, and MPI's ranks serve one run at a time."""
    hogwild = job.settings.algo.capabilities.own_processes
    return job.settings.launcher.on_this_machine and not hogwild and not mpi.started_ranks()


def run_side_by_side(
    pending: dict[int, Job], slots: int, report: Callable[[int, Outcome], None]
) -> None:
    queue = deque(pending)
    running: dict[int, tuple[subprocess.Popen[bytes], IO[bytes]]] = {}
    with signals.deferred():
        try:
            while queue or running:
                while queue and len(running) < slots:
                    index = queue.popleft()
                    running[index] = _start_child(pending[index], machine.cores() // slots)
                time.sleep(0.05)
                signals.check()
                for index in [i for i, (child, _) in running.items() if child.poll() is not None]:
                    report(index, _child_outcome(pending[index], *running.pop(index)))
        finally:
            for child, _ in running.values():
                child.send_signal(signal.SIGTERM)
            for child, errors in running.values():
                child.wait()
                errors.close()


def _start_child(job: Job, cores: int) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
    texts, launcher = [*job.overrides, *job.pinned], job.settings.launcher
    if not any(overrides.key_of(text).startswith("launcher") for text in texts):
        texts.append(f"launcher.workers={cores}" if cores > 1 else "launcher=local")
    elif isinstance(launcher, MultiprocessSettings) and launcher.workers is None:
        texts.append(f"launcher.workers={cores}")
    errors = tempfile.TemporaryFile()  # noqa: SIM115
    command = [sys.executable, "-c", _CHILD, str(os.getpid()), *texts]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors), errors


def _child_outcome(job: Job, child: subprocess.Popen[bytes], errors: IO[bytes]) -> Outcome:
    with errors:
        errors.seek(0)
        text = errors.read().decode(errors="replace")[-10_000:].removeprefix("error: ").strip()
    if child.returncode == 0:
        return Outcome("finished", describe_result(RunFolder(job.path).record()["result"]))
    kind = "refused" if child.returncode == 2 else "failed"
    return Outcome(kind, text or f"its process ended with status {child.returncode}.")
