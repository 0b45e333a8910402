"""The public functions. Each imports what it needs, so that loading a policy stays quick."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from rlbench import references, usercode

if TYPE_CHECKING:
    import pandas

    from rlbench.policies.storage import LoadedPolicy
    from rlbench.runs.run import Run


def train(*overrides: str, trust: bool = False) -> "Run":
    """Train one run as the command line would, as in `train("algo=cma", "env=pendulum")`.

    Returns the run, with `dir`, `result` and `metrics`. Bad input raises a `ValueError`.
    """
    from rlbench.config.compose import compose
    from rlbench.loggers.progress import Progress
    from rlbench.runs.run import execute

    with references.trusting(trust):
        return execute(compose(overrides), Progress())


def load_policy(path: str | os.PathLike[str], trust: bool = False) -> "LoadedPolicy":
    """The policy in a run folder or a policy file, with `reset()` and `act(observation)`.

    One that names code, and is not from a run of your own, needs `trust`.
    """
    from rlbench.policies import storage
    from rlbench.runs import owner
    from rlbench.runs.folder import run_around

    data, run = storage.read(Path(path)), run_around(path)
    with references.trusting(trust):
        named = references.in_policies(data.spec)
        folder = owner.admit(run, named) if named else ""
    with usercode.inside(folder):
        return storage.LoadedPolicy(data)


def load_runs(*folders: str | os.PathLike[str], trust: bool = False) -> "pandas.DataFrame":
    """One row per run below the folders (`outputs` by default), with a column per setting.

    A damaged run is skipped with a warning, and a copied one counts once. Nothing that a run
    names is ever imported here, with or without `trust`.
    """
    from rlbench.analysis.runs import as_table, load

    runs, damaged = load(folders or ["outputs"], with_metrics=False)
    for problem in damaged:
        warnings.warn(f"Skipped: {problem}", stacklevel=2)
    return as_table(runs)
