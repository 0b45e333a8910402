"""Carrying out a study: one run after another, side by side, or through a Hydra launcher."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

from rlbench import machine, signals
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.loggers.progress import shorten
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
            job = compose(texts, resolved)
        except Exception as error:
            report(index, failure(error))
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
        launched = remote.launch(list(pending.values()), study.hydra, output_dir)
        for index, outcome in zip(pending, launched, strict=True):
            report(index, outcome)
    elif side_by_side > 1 and all(map(can_share_machine, pending.values())):
        run_side_by_side(pending, side_by_side, report)
    else:
        with signals.deferred():
            for index, job in pending.items():
                signals.check()
                report(index, attempt(job))
    return _conclude(labels, outcomes, output_dir if folders else None)


def _is_finished(job: Job) -> bool:
    try:
        return not job.settings.fresh and RunFolder(job.path).record()["status"] == "finished"
    except InputError:
        return False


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
