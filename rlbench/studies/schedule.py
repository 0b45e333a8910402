"""Carrying out a study: one run after another, side by side, or through a Hydra launcher."""

import contextlib
import dataclasses
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from rlbench import machine, signals
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.loggers.progress import shorten
from rlbench.runs import lock
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import Job
from rlbench.studies import remote
from rlbench.studies.outcome import Outcome, attempt, failure
from rlbench.studies.plan import Study
from rlbench.studies.side_by_side import can_share_machine, run_side_by_side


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
    resolved: dict[str, Any] = {}
    for index, texts in enumerate(study.runs):
        try:
            with machine.submitting() if study.hydra else contextlib.nullcontext():
                job = compose(texts, resolved)
        except Exception as error:
            report(index, failure(error))
            continue
        if job.path in folders:
            kind = "refused" if job.settings.run_dir else "skipped"
            report(index, Outcome(kind, "an earlier run of this study has the same folder."))
        elif finished := next(filter(_is_finished, _on_each_device(job)), None):
            report(index, attempt(finished, quiet=True))
        else:
            pending[index] = job
        folders.add(job.path)
        output_dir = Path(job.settings.output_dir).expanduser().absolute()

    wanted = jobs or (machine.cores() if study.jobs == "auto" else study.jobs)
    side_by_side = min(wanted, machine.cores(), len(pending))
    if study.hydra and pending:
        remote.launch(pending, study.hydra, output_dir, report)
    elif side_by_side > 1 and all(map(can_share_machine, pending.values())):
        run_side_by_side(pending, side_by_side, report)
    else:
        with signals.deferred():
            for index, job in pending.items():
                signals.check()
                report(index, attempt(job))
    return _conclude(labels, outcomes, output_dir if folders else None)


def _on_each_device(job: Job) -> list[Job]:
    """What a run may become: `device=auto` is settled where it goes, and is part of its hash."""
    if job.settings.device != "auto":
        return [job]
    devices: tuple[Any, ...] = ("cuda", "cpu")
    settled = [dataclasses.replace(job.settings, device=device) for device in devices]
    return [dataclasses.replace(job, settings=settings) for settings in settled]


def _is_finished(job: Job) -> bool:
    """With nothing left to do: no policy to rebuild, and no job that is still drawing it."""
    folder = RunFolder(job.path)
    try:
        finished = not job.settings.fresh and folder.record()["status"] == "finished"
    except InputError:
        return False
    return finished and folder.has_policy() and not lock.is_held(job.path)


def _conclude(labels: list[str], outcomes: dict[int, Outcome], output_dir: Path | None) -> int:
    alike: dict[Outcome, list[str]] = {}
    for index, outcome in sorted(outcomes.items()):
        alike.setdefault(outcome, []).append(f"{outcome.kind.upper()}: {labels[index]}")
    for (kind, detail), headings in alike.items():
        if kind in ("refused", "failed"):
            print("", *headings, detail.strip(), sep="\n", file=sys.stderr)
    counts = Counter(outcome.kind for outcome in outcomes.values())
    print("\n" + ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items())))
    if counts["finished"] and output_dir:
        print(f"Next: python -m rlbench report {shorten(output_dir)}")
    if counts["failed"]:
        return 1
    return 2 if counts["refused"] or not counts["finished"] else 0
