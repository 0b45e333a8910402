"""Carrying out a study: one run after another, side by side, or through a Hydra launcher."""

import contextlib
import dataclasses
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rlbench.errors import InputError
from rlbench.loggers.progress import shorten
from rlbench.runs import lock
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import Job
from rlbench.studies import remote
from rlbench.studies.composing import Composer
from rlbench.studies.outcome import Outcome, attempt, failure
from rlbench.studies.plan import Study
from rlbench.studies.side_by_side import can_share_machine, run_side_by_side
from rlbench.system import machine, signals


class _Tally:
    """The outcomes of a study's runs, each printed as it comes."""

    def __init__(self, runs: list[list[str]]) -> None:
        shared = set.intersection(*map(set, runs)) if len(runs) > 1 else set()
        self.labels = [_label(texts, shared) for texts in runs]
        self.outcomes: dict[int, Outcome] = {}

    def report(self, index: int, outcome: Outcome) -> None:
        """Note and print how the run with this index ended."""
        self.outcomes[index] = outcome
        heading = f"[{len(self.outcomes)}/{len(self.labels)}] {self.labels[index]}: {outcome.kind}"
        print(f"{heading}: " + "\n".join(outcome.lines()), flush=True)

    def conclude(self, output_dir: Path | None) -> int:
        """Print each error in full and how many runs ended in each way. Return the exit status."""
        headings_by_error = defaultdict(list)
        for index, outcome in sorted(self.outcomes.items()):
            if outcome.kind in ("refused", "failed"):
                heading = f"{outcome.kind.upper()}: {self.labels[index]}"
                headings_by_error[outcome.detail.strip()].append(heading)
        for error, headings in headings_by_error.items():
            print("", *headings, error, sep="\n", file=sys.stderr)

        counts = Counter(outcome.kind for outcome in self.outcomes.values())
        summary = ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items()))
        warned = sum(bool(outcome.warnings) for outcome in self.outcomes.values())
        print(f"\n{summary}" + (f"; {warned} with warnings" if warned else ""))
        if counts["finished"] and output_dir:
            print(f"Next: python -m rlbench report {shorten(output_dir)}")
        if counts["failed"]:
            return 1
        return 2 if counts["refused"] or not counts["finished"] else 0


def _label(texts: list[str], shared: set[str]) -> str:
    """Return the overrides that tell a run from the others."""
    own = [text for text in texts if text not in shared and not text.startswith("budget.")]
    return " ".join(own or texts)


def run_study(study: Study, jobs: int | None) -> int:
    """Carry out the runs that are not yet finished, and return the exit status."""
    if jobs and study.hydra:
        raise InputError("--jobs: is for runs on this machine, and hydra/launcher places its own.")
    tally = _Tally(study.runs)
    composed = _compose_all(study, tally)
    if jobs and jobs > 1 and composed and not any(map(can_share_machine, composed.values())):
        raise InputError(
            "--jobs: runs under MPI, on an executor or with Hogwild take the machine one at a "
            "time. Leave the flag out."
        )
    pending = {}
    for index, job in composed.items():
        if finished := next(filter(_is_finished, _on_each_device(job)), None):
            tally.report(index, attempt(finished, quiet=True))
        else:
            pending[index] = job

    output_dirs = [Path(job.settings.output_dir).expanduser() for job in composed.values()]
    output_dir = output_dirs[-1].absolute() if output_dirs else None
    if study.hydra and pending and output_dir:
        remote.launch(pending, study.hydra, output_dir, tally.report)
    else:
        wanted = jobs or (machine.cores() if study.jobs == "auto" else study.jobs)
        _run_here(pending, wanted, tally)
    return tally.conclude(output_dir)


def _compose_all(study: Study, tally: _Tally) -> dict[int, Job]:
    """Return the study's jobs by their index, and report the runs that have none."""
    composed: dict[int, Job] = {}
    folders: set[Path] = set()
    composer = Composer()
    for index, texts in enumerate(study.runs):
        try:
            with machine.submitting() if study.hydra else contextlib.nullcontext():
                job = composer.job(texts)
        except Exception as error:
            tally.report(index, failure(error))
            continue
        if job.path in folders:
            reason = "an earlier run of this study has the same folder."
            tally.report(index, Outcome("refused" if job.settings.run_dir else "skipped", reason))
        else:
            composed[index] = job
            folders.add(job.path)
    composer.refuse_unused_keys()
    return composed


def _run_here(pending: dict[int, Job], wanted_slots: int, tally: _Tally) -> None:
    """Carry out side by side the runs that can share this machine, and then the others."""
    sharing = {index: job for index, job in pending.items() if can_share_machine(job)}
    slots = min(wanted_slots, machine.cores(), len(sharing))
    if slots > 1:
        run_side_by_side(sharing, slots, tally.report)
    with signals.deferred():
        for index, job in pending.items():
            if index not in tally.outcomes:
                signals.check()
                tally.report(index, attempt(job))


def _on_each_device(job: Job) -> list[Job]:
    """Return what a run may become: `device=auto` is settled where it goes, and enters its hash."""
    if job.settings.device != "auto":
        return [job]
    devices: tuple[Any, ...] = ("cuda", "cpu")
    settled = [dataclasses.replace(job.settings, device=device) for device in devices]
    return [dataclasses.replace(job, settings=settings) for settings in settled]


def _is_finished(job: Job) -> bool:
    """Return whether nothing is left to do: no policy to rebuild, and no job still drawing it."""
    folder = RunFolder(job.path)
    try:
        finished = not job.settings.fresh and folder.record()["status"] == "finished"
    except InputError:
        return False
    return finished and folder.has_policy() and not lock.is_held(job.path)
