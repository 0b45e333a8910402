"""A study's runs as the jobs of a Hydra launcher plugin, such as submitit's for Slurm."""

import functools
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlbench.config import hydra_app
from rlbench.config.command import folders_of
from rlbench.config.files import Folders
from rlbench.errors import InputError
from rlbench.runs.settings import Job
from rlbench.studies import slurm, submitit_plugin
from rlbench.studies.outcome import Outcome, failure
from rlbench.studies.remote_run import RemoteRun, lost, read_outcome


def launch(
    pending: dict[int, Job],
    arguments: list[str],
    output_dir: Path,
    report: Callable[[int, Outcome], None],
) -> None:
    """Carry out the runs with the launcher that `arguments` choose, and report each outcome."""
    logs = output_dir / ".launcher" / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    folders = folders_of(next(iter(pending.values())).overrides)
    settings = hydra_app.launcher_settings(folders, arguments, logs)
    try:
        submitit_plugin.check(settings)
    except InputError as error:
        for index in pending:
            report(index, failure(error))
        return
    cluster = submitit_plugin.cluster_of(settings)
    if cluster == "slurm":
        slurm.launch(pending, settings, logs, report)
        return
    runs = [RemoteRun.of(job, logs / f"{index}.json") for index, job in pending.items()]
    if cluster == "local":
        if_lost = _through_submitit(runs, settings, logs)
    else:
        if_lost = _through_hydra(runs, folders, arguments, logs)
    for index, run, outcome in zip(pending, runs, if_lost, strict=True):
        report(index, read_outcome(run.outcome_file) or outcome)


def _through_submitit(runs: list[RemoteRun], settings: dict[str, Any], logs: Path) -> list[Outcome]:
    """Carry out the runs. Returns what to say of each, should it have left no outcome."""
    logs.mkdir(parents=True)
    jobs = submitit_plugin.executor(settings).submit_array(runs)
    for job in jobs:
        job.wait()
    return [lost(f"job {job.job_id} ended", job.paths.folder) for job in jobs]


def _through_hydra(
    runs: list[RemoteRun], folders: Folders, arguments: list[str], logs: Path
) -> list[Outcome]:
    """Do what `_through_submitit` does, with any other plugin."""
    indices = f"+index_in_study=range(0,{len(runs)})"
    ended = "its job ended"
    try:
        hydra_app.multirun(folders, {}, [*arguments, indices], functools.partial(_run, runs), logs)
    except Exception as error:
        if not logs.exists():  # nothing was launched
            raise
        ended = f"the launcher stopped ({error!r:.300})"
    return [lost(ended, logs)] * len(runs)


def _run(runs: list[RemoteRun], texts: list[str]) -> None:
    runs[int(texts[-1].partition("=")[2])]()
