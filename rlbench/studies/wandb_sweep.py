"""A sweep file's search on a W&B server: registering it, being its agent, and an agent's trial."""

import os
import sys
from typing import Any

from rlbench.config import files, overrides
from rlbench.loggers import progress, wandb_mirror
from rlbench.loggers.logger import open_logger
from rlbench.loggers.progress import describe_result
from rlbench.runs.folder import RunFolder
from rlbench.runs.run import execute
from rlbench.studies import sweep_file
from rlbench.studies.trials import print_best, trial_job, trials_folder


def register(search: sweep_file.Sweep) -> str:
    wandb = wandb_mirror.connect("`sweep` (or add --local)")
    command = ["${env}", "${interpreter}", "-m", "rlbench", *search.fixed]
    config = search.config | {"program": "rlbench", "command": [*command, "${args_no_hyphens}"]}
    values = {override.key: override.value for override in overrides.parse(search.fixed)}
    project: Any = (
        values.get("logger.project") or config.get("project") or wandb_mirror.default_project()
    )
    entity: Any = values.get("logger.entity") or config.get("entity")
    with wandb_mirror.reporting_errors("The sweep could not be registered"):
        sweep_id = wandb.sweep({"name": search.name} | config, entity=entity, project=project)
    path = "/".join(filter(None, (entity or os.environ.get("WANDB_ENTITY"), project, sweep_id)))
    print(f"More agents can join with: python -m rlbench sweep --join {path}", flush=True)
    return path


def run_agent(sweep_path: str, count: int | None, fixed: list[str]) -> int:
    wandb = wandb_mirror.connect("`sweep`")
    from wandb import wandb_agent

    # The agent starts trials with plain `python`, which must be this one.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    project = None if "/" in sweep_path else wandb_mirror.default_project()
    with wandb_mirror.reporting_errors("The agent stopped"):
        wandb_agent.agent(sweep_path, project=project, count=count, forward_signals=True)
    wandb.teardown()
    print_best(
        trials_folder(fixed, sweep_path.rpartition("/")[2])
    )  # others may have had every trial
    return 0


def run_agent_trial(texts: list[str]) -> int:
    """A trial that a W&B agent started. Its file keeps types that its arguments lose."""
    stored = files.read_yaml(os.environ["WANDB_SWEEP_PARAM_PATH"])
    values = {key: item["value"] for key, item in stored.items() if isinstance(item, dict)}
    fixed = [text for text in texts if overrides.key_of(text) not in values]
    job = trial_job(
        ["logger=wandb", *fixed, *sweep_file.as_overrides(values)], os.environ["WANDB_SWEEP_ID"]
    )
    folder = RunFolder(job.path)
    drawn_before = folder.exists() and folder.record()["status"] == "finished"
    print(f"Trial: {describe_result(execute(job, progress.Progress()).result)}")
    if drawn_before:
        open_logger(job.settings.logger, folder, print).close()
    return 0
