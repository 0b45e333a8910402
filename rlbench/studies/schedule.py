"""Carrying out a study: one run after another, side by side, or through a Hydra launcher."""

import functools
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from rlbench import machine, signals, usercode
from rlbench.cli.summary import describe_result
from rlbench.config import overrides
from rlbench.config.compose import compose
from rlbench.errors import InputError, Interrupted, MismatchError, RunError
from rlbench.launchers import mpi
from rlbench.loggers.progress import Progress
from rlbench.runs.folder import RunFolder
from rlbench.runs.run import execute, shorten
from rlbench.runs.settings import Job
from rlbench.studies.plan import Study

# A run of its own, which ends when the study's process does.
_CHILD = (
    "import sys; from rlbench.launchers.worker import exit_with; from rlbench.cli.main import main;"
    "exit_with(int(sys.argv.pop(1))); sys.exit(main())"
)


class Outcome(NamedTuple):
    kind: str  # finished, skipped, refused or failed
    detail: str


def run_study(study: Study, jobs: int | None) -> int:
    outcomes: dict[int, Outcome] = {}
    shared = set.intersection(*map(set, study.runs)) if len(study.runs) > 1 else set()
    labels = [
        " ".join(text for text in run if text not in shared and not text.startswith("budget."))
        or " ".join(run)
        for run in study.runs
    ]

    def report(index: int, outcome: Outcome) -> None:
        outcomes[index] = outcome
        last_line = outcome.detail.strip().rpartition("\n")[2]
        print(
            f"[{len(outcomes)}/{len(labels)}] {labels[index]}: {outcome.kind}: {last_line}",
            flush=True,
        )

    pending: dict[int, Job] = {}
    folders: set[Path] = set()
    for index, texts in enumerate(study.runs):
        try:
            job = compose(texts)
        except Exception as error:
            report(index, _failure(error))
            continue
        if job.path in folders:
            kind = "refused" if job.settings.run_dir else "skipped"
            report(index, Outcome(kind, "an earlier run of this study has the same folder."))
        elif _is_finished(job):
            report(index, attempt(job, quiet=True))
        else:
            pending[index] = job
        folders.add(job.path)
        output_dir = Path(job.settings.output_dir).expanduser().absolute()

    wanted = jobs or (machine.cores() if study.jobs == "auto" else study.jobs)
    side_by_side = min(wanted, machine.cores(), len(pending))
    if study.hydra and pending:
        for index, outcome in zip(pending, _launch(study, list(pending), output_dir), strict=True):
            report(index, outcome)
    elif side_by_side > 1 and all(map(_can_share_machine, pending.values())):
        _run_side_by_side(pending, side_by_side, report)
    else:
        with signals.deferred():
            for index, job in pending.items():
                signals.check()
                report(index, attempt(job))
    return _conclude(labels, outcomes, output_dir if folders else None)


def attempt(job: Job, quiet: bool = False) -> Outcome:
    try:
        return Outcome("finished", describe_result(execute(job, Progress(quiet)).result))
    except Exception as error:
        return _failure(error)


def _failure(error: BaseException) -> Outcome:
    if isinstance(error, InputError):
        return Outcome("skipped" if isinstance(error, MismatchError) else "refused", str(error))
    text = str(error) if isinstance(error, RunError) else "".join(traceback.format_exception(error))
    return Outcome("failed", text)


def _is_finished(job: Job) -> bool:
    try:
        return not job.settings.fresh and RunFolder(job.path).record()["status"] == "finished"
    except InputError:
        return False


def _can_share_machine(job: Job) -> bool:
    """Hogwild has processes of its own, and MPI's ranks serve one run at a time."""
    hogwild = getattr(job.settings.algo, "topology", None) == "hogwild"
    plain = job.settings.launcher.name in ("local", "multiprocess")
    return plain and not hogwild and not mpi.started_ranks()


def _run_side_by_side(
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
    texts = list(job.overrides)
    if not any(overrides.key_of(text).startswith("launcher") for text in texts):
        texts.append(f"launcher.workers={cores}" if cores > 1 else "launcher=local")
    elif getattr(job.settings.launcher, "workers", 1) is None:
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


def _launch(study: Study, indices: list[int], output_dir: Path) -> list[Outcome]:
    from rlbench.config import hydra_launcher

    task = functools.partial(_remote_run, os.getcwd(), [study.runs[index] for index in indices])
    results = hydra_launcher.launch(study.hydra, task, len(indices), output_dir)
    return [_failure(r) if isinstance(r, BaseException) else Outcome(*r) for r in results]


def _remote_run(folder: str, runs: list[list[str]], index: int) -> Outcome:
    """One job of a Hydra launcher. A signal saves the run, and then goes on to the launcher."""
    with usercode.inside(folder):
        try:
            return attempt(compose(runs[index]))
        except Interrupted as interruption:
            signal.raise_signal(interruption.signal_number)  # submitit requeues the job on this
            return Outcome("failed", "interrupted and saved. The same command continues it.")


def _conclude(labels: list[str], outcomes: dict[int, Outcome], output_dir: Path | None) -> int:
    for index, (kind, detail) in sorted(outcomes.items()):
        if kind in ("refused", "failed"):
            print(f"\n{kind.upper()}: {labels[index]}\n{detail.strip()}", file=sys.stderr)
    counts = Counter(outcome.kind for outcome in outcomes.values())
    print("\n" + ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items())))
    if counts["finished"] and output_dir:
        print(f"Next: python -m rlbench report {shorten(output_dir)}")
    if counts["failed"]:
        return 1
    return 2 if counts["refused"] or not counts["finished"] else 0
