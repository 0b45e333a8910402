"""A sweep file's search on a W&B server: registering it, being its agent, and an agent's trial."""

import logging
import logging.handlers
import os
import sys
from typing import Any

from rlbench.config import overrides
from rlbench.config.yaml_file import read_yaml
from rlbench.errors import DivergedError, MismatchError, RunError
from rlbench.loggers import progress, wandb_mirror
from rlbench.loggers.logger import open_logger
from rlbench.loggers.progress import describe_result
from rlbench.loggers.settings import place
from rlbench.runs.folder import RunFolder
from rlbench.runs.run import execute
from rlbench.studies import sweep_file
from rlbench.studies.trials import print_best, trial_job, trials_folder
from rlbench.system import signals

PLACE = ("project", "entity")


def register(search: sweep_file.Sweep) -> str:
    """Register a sweep with W&B, and return its path there."""
    wandb = wandb_mirror.connect("`sweep` (or add --local)")
    command = ["${env}", "${interpreter}", "-m", "rlbench", *search.fixed]
    config = search.config | {"program": "rlbench", "command": [*command, "${args_no_hyphens}"]}
    values = {override.key: override.value for override in overrides.parse(search.fixed)}
    given: Any = {key: values.get(f"logger.{key}") or config.pop(key, None) for key in PLACE}
    entity, project = place(**given)
    with wandb_mirror.reporting_errors("The sweep could not be registered"):
        sweep_id = wandb.sweep({"name": search.name} | config, entity=entity, project=project)
    path = "/".join(filter(None, (entity or os.environ.get("WANDB_ENTITY"), project, sweep_id)))
    print(f"More agents can join with: python -m rlbench sweep --join {path}", flush=True)
    return path


def run_agent(sweep_path: str, count: int | None, fixed: list[str]) -> int:
    """Carry out the trials that the server hands out, and return the exit status."""
    wandb_mirror.connect("`sweep`")
    from wandb import wandb_agent

    # The agent starts trials with plain `python`, which must be this one.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    entity, project = (None, None) if "/" in sweep_path else place(None, None)
    # The agent returns alike whether its sweep ended or it gave up, and tells only its log.
    errors = logging.handlers.BufferingHandler(capacity=1000)
    errors.setLevel(logging.ERROR)
    logging.getLogger(wandb_agent.__name__).addHandler(errors)
    with signals.deferred():
        try:
            with signals.interruptible(), wandb_mirror.reporting_errors("The agent stopped"):
                wandb_agent.agent(sweep_path, None, entity, project, count, forward_signals=True)
        finally:
            wandb_mirror.disconnect()
            signals.check()
    print_best(trials_folder(fixed, sweep_path.rpartition("/")[2]))  # others may have had them all
    if errors.buffer:
        raise RunError(f"The sweep's agent failed: {errors.buffer[-1].getMessage()}")
    return 0


def run_agent_trial(texts: list[str]) -> int:
    """Carry out a trial that a W&B agent started. Its file keeps types that its arguments lose."""
    stored = read_yaml(os.environ["WANDB_SWEEP_PARAM_PATH"])
    values = {key: item["value"] for key, item in stored.items() if isinstance(item, dict)}
    fixed = [text for text in texts if overrides.key_of(text) not in values]
    texts = ["logger=wandb", *fixed, *sweep_file.as_overrides(values)]
    try:
        job = trial_job(texts, os.environ["WANDB_SWEEP_ID"])
    except MismatchError as error:  # no failure, of which three would end the agent
        print(f"Trial skipped: {error}")
        return 0
    folder = RunFolder(job.path)
    drawn_before = folder.exists() and folder.record()["status"] == "finished"
    try:
        print(f"Trial: {describe_result(execute(job, progress.Progress()).result)}")
    except DivergedError as error:  # W&B has it as a failed run, and the agent must go on
        print(f"Trial failed: {error}")
    if drawn_before:
        open_logger(job.settings.logger, folder, print).close()
    return 0
