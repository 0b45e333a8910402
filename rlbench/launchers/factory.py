"""From the `launcher` settings to a launcher."""

from rlbench import registry
from rlbench.errors import InputError
from rlbench.launchers import mpi
from rlbench.launchers.launcher import Launcher, Pool
from rlbench.launchers.settings import LauncherSettings


def plan_pool(settings: LauncherSettings) -> Pool:
    """Refuses settings that cannot work here. No worker is started yet."""
    if mpi.started_ranks() > 1 and settings.name != "mpi":
        raise InputError(
            f"launcher: mpiexec started {mpi.started_ranks()} ranks, and launcher={settings.name} "
            "would leave them idle. Use launcher=mpi, or leave out mpiexec."
        )
    pool: Pool = registry.implementation("launcher", settings.name)(settings)
    return pool


def open_launcher(settings: LauncherSettings, folder: str) -> Launcher:
    """`folder` is where workers look for the user's modules."""
    return Launcher(plan_pool(settings), folder)
