"""The metrics of many runs as one table."""

import os
import warnings

import pandas

from rlbench.analysis import runs
from rlbench.runs.folder import RunFolder

LEADING = ("dir", "env", "algo", "seed", "variant", "iteration", "steps")


def load_curves(*folders: str | os.PathLike[str], trust: bool = False) -> pandas.DataFrame:
    """Load the metrics of many runs as one table.

    A damaged run is skipped with a warning, and a copied run counts once.

    Args:
        *folders: The folders to search for runs. The default is `outputs`.
        trust: It has no effect, because no code that a run names is imported here.

    Returns:
        A table with a row for each iteration of each run, and a column for each metric. The
        column `dir` joins it to the table of `load_runs`.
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
