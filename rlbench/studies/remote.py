"""A study's runs as the jobs of a Hydra launcher plugin, such as submitit's for Slurm."""

import functools
import json
import os
import signal
import time
import uuid
from pathlib import Path

from rlbench import atomic, usercode
from rlbench.config import hydra_app
from rlbench.config.command import folders_of
from rlbench.config.compose import compose
from rlbench.errors import Interrupted
from rlbench.runs.settings import Job
from rlbench.studies.outcome import Outcome, attempt, failure


def launch(jobs: list[Job], arguments: list[str], output_dir: Path) -> list[Outcome]:
    """Hydra returns nothing from a multirun, so each job leaves its outcome in a file."""
    logs = output_dir / ".launcher" / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    runs = [[*job.overrides, *job.pinned] for job in jobs]
    task = functools.partial(_run, os.getcwd(), runs, logs)
    lost = Outcome("failed", f"its job left no result. See the logs in {logs}.")
    try:
        indices = f"+index_in_study=range(0,{len(jobs)})"
        hydra_app.multirun(folders_of(runs[0]), {}, [*arguments, indices], task, logs)
    except Exception as error:
        if not logs.exists():  # nothing was launched
            raise
        lost = failure(error)
    files = [logs / f"{index}.json" for index in range(len(jobs))]
    return [Outcome(*json.loads(file.read_bytes())) if file.exists() else lost for file in files]


def _run(folder: str, runs: list[list[str]], logs: Path, texts: list[str]) -> None:
    """One job. A signal saves the run, and then goes on to the launcher."""
    index = int(texts[-1].partition("=")[2])
    with usercode.inside(folder):
        try:
            outcome = attempt(compose(runs[index]))
        except Interrupted as interruption:
            signal.raise_signal(interruption.signal_number)  # submitit requeues the job on this
            outcome = Outcome("failed", "interrupted and saved. The same command continues it.")
        except Exception as error:
            outcome = failure(error)
    atomic.write(logs / f"{index}.json", json.dumps(outcome).encode())
