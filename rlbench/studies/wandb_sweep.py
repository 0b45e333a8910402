"""A sweep file's search on a W&B server: registering it, and being its agent."""

import dataclasses
import logging
import logging.handlers
import os
import sys
from typing import Any

from rlbench.config import overrides
from rlbench.errors import RunError
from rlbench.loggers import wandb_mirror
from rlbench.loggers.settings import place
from rlbench.studies import sweep_file
from rlbench.studies.conclusion import conclude
from rlbench.studies.search import FinalRoundSize, Search, split_off_seeds
from rlbench.studies.sweep_file import STOPPING, Sweep
from rlbench.system import signals

PLACE = ("project", "entity")


def register(sweep: Sweep) -> str:
    """Register a sweep with W&B, and return its path there.

    The server's search takes the largest value that a trial has logged of its metric. So that
    metric is one which a trial logs once, and the seeds and early stops are left to the trials.
    """
    wandb = wandb_mirror.connect("`sweep` (or add --local)")
    config = dict(sweep.config)
    own = [f"seed={','.join(map(str, sweep.seeds))}"]
    if STOPPING in config:
        own.append(overrides.to_text(STOPPING, config.pop(STOPPING)))
    command = ["${env}", "${interpreter}", "-m", "rlbench", *sweep.fixed, *own]
    config["command"] = [*command, "${args_no_hyphens}"]
    config["program"] = "rlbench"
    config["metric"] = config["metric"] | {"name": wandb_mirror.OBJECTIVE}
    values = {override.key: override.value for override in overrides.parse(sweep.fixed)}
    given: Any = {key: values.get(f"logger.{key}") or config.pop(key, None) for key in PLACE}
    entity, project = place(**given)
    with wandb_mirror.reporting_errors("The sweep could not be registered"):
        sweep_id = wandb.sweep({"name": sweep.name} | config, entity=entity, project=project)
    path = "/".join(filter(None, (entity or os.environ.get("WANDB_ENTITY"), project, sweep_id)))
    print(f"More agents can join with: python -m rlbench sweep --join {path}", flush=True)
    return path


def registered_search(sweep_path: str) -> Search:
    """Return the search of a sweep, as the server has it."""
    wandb = wandb_mirror.connect("`sweep`")
    entity, project = (None, None) if "/" in sweep_path else place(None, None)
    with wandb_mirror.reporting_errors("The sweep could not be read"):
        path = "/".join(filter(None, (entity, project, sweep_path)))
        config = wandb.Api().sweep(path).config
    texts, seeds = split_off_seeds(sweep_file.overrides_in(config.get("command", []), sweep_path))
    fixed = [text for text in texts if overrides.key_of(text) != STOPPING]
    search = Sweep("", config, fixed, seeds).search(sweep_path.rpartition("/")[2])
    # A sweep that draws its seeds on the server has them among its parameters.
    return dataclasses.replace(search, searched=[key for key in search.searched if key != "seed"])


def run_agent(sweep_path: str, count: int | None, search: Search, size: FinalRoundSize) -> int:
    """Carry out the trials that the server hands out and then the final round. Return a status."""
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
    if errors.buffer:
        raise RunError(f"The sweep's agent failed: {errors.buffer[-1].getMessage()}")
    for name in ("WANDB_SWEEP_ID", "WANDB_RUN_ID", "WANDB_SWEEP_PARAM_PATH"):
        os.environ.pop(name, None)  # The runs of the final round are no trials.
    had_trials = search.folder.exists()  # Other agents may have had them all.
    return 0 if conclude(search, size) or not had_trials else 1
