"""Handing a study's runs to a Hydra launcher plugin, such as submitit's for Slurm."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext, RunMode

from rlbench.config import files, overrides
from rlbench.errors import require


def launch(
    hydra_overrides: list[str], task: Callable[[int], Any], count: int, output_dir: Path
) -> list[Any]:
    """`task(index)` for each run, as the launcher's jobs. A job that was lost gives its error."""
    if any("submitit" in text for text in hydra_overrides):
        require("submitit", "slurm", "hydra/launcher=submitit")
    logs = output_dir / ".launcher" / time.strftime("%Y%m%d-%H%M%S")
    quiet = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra.job.chdir=false"]
    own = [overrides.to_text("hydra.sweep.dir", str(logs)), "hydra.job.name=rlbench", *quiet]
    loader, config = files.compose_with_hydra(
        own + hydra_overrides, (files.BUILT_IN,), RunMode.MULTIRUN
    )
    HydraConfig.instance().set_config(config)
    launcher = Plugins.instance().instantiate_launcher(
        HydraContext(config_loader=loader, callbacks=Callbacks(config)),
        lambda job: task(job.index_in_study),
        config,
    )
    returned = launcher.launch([[f"+index_in_study={index}"] for index in range(count)], 0)
    return [
        job.return_value if job.status == JobStatus.COMPLETED else job._return_value
        for job in returned
    ]
