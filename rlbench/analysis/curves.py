"""The metrics of many runs as one table."""

import os
import warnings

import pandas

from rlbench.analysis import runs
from rlbench.runs.folder import RunFolder

LEADING = ("dir", "env", "algo", "seed", "variant", "iteration", "steps")


def load_curves(*folders: str | os.PathLike[str], trust: bool = False) -> pandas.DataFrame:
    """One row per run and iteration below the folders (`outputs` by default), a column per metric.

    `dir` joins it to `load_runs`. A damaged run is skipped with a warning, and a copied one counts
    once. Nothing that a run names is ever imported here, with or without `trust`.
    """
    loaded, damaged = runs.load(folders or ["outputs"])
    for problem in damaged:
        warnings.warn(f"Skipped: {problem}", stacklevel=2)
    parts = [
        pandas.DataFrame(rows).assign(**run.identity)
        for run in loaded
        if (rows := RunFolder(run.path).metrics())
    ]
    table = pandas.concat(parts) if parts else pandas.DataFrame(columns=LEADING)
    table = table[list(dict.fromkeys([*LEADING, *table]))]
    return table.sort_values(["env", "algo", "variant", "seed", "iteration"], ignore_index=True)
