"""The public functions. Each imports what it needs, so that loading a policy stays quick."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from rlbench import usercode

if TYPE_CHECKING:
    import pandas

    from rlbench.policies.storage import LoadedPolicy
    from rlbench.runs.run import Run


def train(*overrides: str) -> "Run":
    """Train one run as the command line would, as in `train("algo=cma", "env=pendulum")`.

    Returns the run, with `dir`, `result` and `metrics`. Bad input raises a `ValueError`.
    """
    from rlbench.config.compose import compose
    from rlbench.loggers.progress import Progress
    from rlbench.runs.run import execute

    return execute(compose(overrides), Progress())


def load_policy(path: str | os.PathLike[str]) -> "LoadedPolicy":
    """The policy in a run folder or a policy file, with `reset()` and `act(observation)`."""
    from rlbench.policies import storage
    from rlbench.runs.folder import RunFolder

    data = storage.read(Path(path))
    folder = RunFolder(Path(path) if Path(path).is_dir() else Path(path).parent)
    # A policy on the user's own torch module must find that module.
    with usercode.inside(folder.record()["launch_folder"] if folder.exists() else os.getcwd()):
        return storage.LoadedPolicy(data)


def load_runs(*folders: str | os.PathLike[str]) -> "pandas.DataFrame":
    """One row per run below the folders (`outputs` by default), with a column per setting.

    A damaged run is skipped with a warning, and a copied one counts once.
    """
    from rlbench.analysis.runs import as_table, load

    runs, damaged = load(folders or ["outputs"], with_metrics=False)
    for problem in damaged:
        warnings.warn(f"Skipped: {problem}", stacklevel=2)
    return as_table(runs)
