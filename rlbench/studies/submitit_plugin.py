"""submitit, set up as Hydra's plugin would set it up.

The plugin itself tells no job's id, makes one array of any size, and gives up on a whole study at
its first lost job. So a study takes only its settings.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import Any

from rlbench.errors import InputError

_MODULE = "hydra_plugins.hydra_submitit_launcher.submitit_launcher"
CLUSTERS = {f"{_MODULE}.SlurmLauncher": "slurm", f"{_MODULE}.LocalLauncher": "local"}
# In Slurm 22.05 to 23.02, `srun` takes its cores from this variable, and not from the job.
CORES_VARIABLE = "SRUN_CPUS_PER_TASK"
# The keys that submitit takes without its cluster's name in front.
GENERAL = (
    *("name", "timeout_min", "mem_gb", "stderr_to_stdout"),
    *("nodes", "tasks_per_node", "cpus_per_task", "gpus_per_node"),
)


def cluster_of(settings: dict[str, Any]) -> str | None:
    """Return `slurm` or `local`, or None if `hydra.launcher` is another plugin's."""
    return CLUSTERS.get(settings["_target_"])


def check(settings: dict[str, Any]) -> None:
    """Refuse settings of `hydra.launcher` under which no run could be submitted from here."""
    if cluster_of(settings) == "slurm" and not all(map(shutil.which, ("srun", "sbatch"))):
        raise InputError(
            "hydra/launcher: Slurm's srun and sbatch are not on PATH. Submit from a login node, "
            "or use hydra/launcher=submitit_local."
        )
    if cluster_of(settings) and settings["nodes"] * settings["tasks_per_node"] > 1:
        raise InputError(
            "hydra.launcher.nodes, tasks_per_node: each task would train the same run. Give a job "
            "its cores with hydra.launcher.cpus_per_task, or use MPI as in experiments/mpi.sbatch."
        )


def executor(settings: dict[str, Any]) -> Any:
    """Return submitit's executor for the settings of `hydra.launcher`."""
    import submitit

    cluster = cluster_of(settings)
    keys = {key if key in GENERAL else f"{cluster}_{key}": value for key, value in settings.items()}
    del keys[f"{cluster}__target_"]
    folder = keys.pop(f"{cluster}_submitit_folder")
    limits = {key: keys.pop(key) for key in [f"{cluster}_max_num_timeout"] if key in keys}
    made = submitit.AutoExecutor(folder, cluster, **limits)
    try:
        made.update_parameters(**keys)
    except NameError as error:  # its word for an unknown key
        raise InputError(f"hydra.launcher: {error}") from None
    return made


@contextlib.contextmanager
def cores_passed_on(settings: dict[str, Any]) -> Iterator[None]:
    """Give the jobs that are submitted in this context their number of cores, for `srun`."""
    cores = cluster_of(settings) == "slurm" and settings["cpus_per_task"]
    before = os.environ.get(CORES_VARIABLE)
    if cores:
        os.environ[CORES_VARIABLE] = str(cores)
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(CORES_VARIABLE, None)
        else:
            os.environ[CORES_VARIABLE] = before
