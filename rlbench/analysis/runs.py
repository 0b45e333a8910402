"""Reading many run folders."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.errors import InputError
from rlbench.plain import flatten
from rlbench.runs.folder import RunFolder, find_named_runs, variant_id

AXES = ("steps", "seconds")  # the two measures of cost, as run.json names them
COLUMNS = (
    *("dir", "env", "algo", "seed", "status", "return_mean", "return_std", "success_rate"),
    *("episodes", "steps", "iterations", "seconds", "variant"),
)


@dataclass(frozen=True)
class LoadedRun:
    """What a report needs of one run folder."""

    path: Path
    status: str
    record: dict[str, Any]
    config: dict[str, Any]  # by dotted key
    variant: str  # equal for the seeds of one experiment: same settings, same code
    validations: np.ndarray  # rows of (steps, seconds, return)
    untrained: float  # the validation at step 0, or NaN if the run has none

    @property
    def score(self) -> float | None:
        result = self.record["result"] if self.status == "finished" else None
        return result["return_mean"] if result else None

    def curve(self, axis: str, from_zero: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Validation returns against one of `AXES`, with or without the untrained policy's."""
        x, y = self.validations[:, AXES.index(axis)], self.validations[:, 2]
        return (np.r_[0, x], np.r_[self.untrained, y]) if from_zero else (x, y)

    @property
    def identity(self) -> dict[str, Any]:
        """The columns that name the run in a table."""
        labels = {"env": self.config["env.name"], "algo": self.config["algo.name"]}
        return labels | {
            "dir": str(self.path),
            "seed": self.config["seed"],
            "variant": self.variant,
        }


def load(
    roots: Iterable[str | os.PathLike[str]], with_metrics: bool = True
) -> tuple[list[LoadedRun], list[str]]:
    """The runs, each counted once, and a line on each folder that could not be read."""
    runs: dict[tuple[str, int], LoadedRun] = {}
    damaged = []
    for folder in find_named_runs(roots):
        try:
            run = _read(folder, with_metrics)
        except InputError as error:
            damaged.append(str(error))
        except (KeyError, TypeError, ValueError, AttributeError, OSError) as error:
            damaged.append(f"{folder.path}: damaged ({error!r}).")
        else:
            key = (run.variant, run.config["seed"])
            runs[key] = max(
                runs.get(key, run), run, key=lambda r: (r.status == "finished", r.record["steps"])
            )
    return list(runs.values()), damaged


def _read(folder: RunFolder, with_metrics: bool) -> LoadedRun:
    record, config = folder.record(), dict(flatten(folder.config()))
    rows = (
        [row for row in folder.metrics() if row.get("eval/return_mean") is not None]
        if with_metrics
        else []
    )
    points = [(row["steps"], row["time/seconds"], row["eval/return_mean"]) for row in rows]
    untrained = (record.get("initial_validation") or {}).get("return_mean")
    run = LoadedRun(
        folder.path,
        folder.status(record),
        record,
        config,
        variant_id(record),
        np.array(points, dtype=float).reshape(-1, 3),
        np.nan if untrained is None else float(untrained),
    )
    # Whatever a report relies on must be there, and be a number where it is used as one.
    np.array([run.score or 0, record["steps"], record["seconds"], config["seed"]], dtype=float)
    _ = config["algo.name"], config["env.name"], record["hardware"]["cpu"], record["iterations"]
    return run


def as_table(runs: list[LoadedRun]) -> Any:
    import pandas

    rows = []
    for run in runs:
        known = run.record | (run.record["result"] or {}) | run.identity | {"status": run.status}
        rows.append({name: known.get(name, np.nan) for name in COLUMNS} | run.config)
    table = pandas.DataFrame(rows, columns=None if rows else COLUMNS)
    return table.sort_values(["env", "algo", "variant", "seed"], ignore_index=True)
