"""Reading many run folders."""

import functools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlbench.analysis.sparklines import Trace
from rlbench.errors import InputError
from rlbench.loggers.progress import task_name
from rlbench.runs.diagnosis import Diagnosis, diagnose
from rlbench.runs.failure import failed_by_itself
from rlbench.runs.folder import RunFolder, find_named_runs, variant_id
from rlbench.runs.history import History, Series
from rlbench.system.plain import flatten
from rlbench.usercode.arguments import untagged
from rlbench.usercode.lookup import short_name

if TYPE_CHECKING:
    import pandas

Place = str | os.PathLike[str]

AXES = ("steps", "seconds")  # the two measures of cost, as run.json names them
COLUMNS = (
    *("dir", "env", "algo", "seed", "status", "failed", "return_mean", "return_std"),
    *("success_rate", "episodes", "steps", "iterations", "seconds", "variant", "env_code"),
    *("return_unseen", "return_before"),
)


class Tested(NamedTuple):
    """One task of a test, or all those of one kind."""

    unseen: bool
    task: str | None  # its kwargs as a label

    @property
    def kind(self) -> str:
        return "unseen" if self.unseen else "seen"


@dataclass(frozen=True)
class LoadedRun:
    """What a report needs of one run folder."""

    path: Path
    status: str
    record: dict[str, Any]
    config: dict[str, Any]  # by dotted key
    variant: str  # equal for the seeds of one experiment: same settings, same code
    costs: dict[str, float]  # all that it has spent, on each of `AXES`
    validated_at: dict[str, np.ndarray]  # the cost of each validation, on each of `AXES`
    validations: np.ndarray  # their returns; NaN where an episode met NaN or infinity
    untrained: float  # the validation at step 0, or NaN if the run has none
    traces: dict[str, Trace]  # of every metric
    diagnoses: list[Diagnosis]

    @property
    def score(self) -> float | None:
        """The test return, or None if the run has none."""
        result = self.record["result"] if self.status == "finished" else None
        return result["return_mean"] if result else None

    @functools.cached_property
    def task_returns(self) -> dict[Tested, tuple[float, float]]:
        """The test returns after and before adapting, or NaN, if the test had several tasks."""
        result = (self.record["result"] if self.status == "finished" else None) or {}
        found = {}
        for unseen, figures in ((False, result), (True, result.get("unseen", {}))):
            if "tasks" in figures:
                found[Tested(unseen, None)] = figures
                found |= {Tested(unseen, task_name(own["task"])): own for own in figures["tasks"]}
        return {
            key: tuple(np.array([own["return_mean"], own.get("return_before")], dtype=float))
            for key, own in found.items()
        }

    @property
    def failed(self) -> bool:
        """Whether it failed by itself, and so counts as the worst."""
        return failed_by_itself(self.record)

    @property
    def rank(self) -> float:
        """A number by which runs are ordered. One that failed is below every other."""
        return -math.inf if self.score is None else self.score

    @property
    def first_validation(self) -> float:
        """The earliest validation return that is a number, or NaN if there is none."""
        returns = np.r_[self.untrained, self.validations]
        return float(next(iter(returns[np.isfinite(returns)]), math.nan))

    @property
    def env_code(self) -> dict[str, str]:
        """The digests of the user's modules, objects and files behind the environment."""
        # `code` also knows of a module that was edited, but not yet imported again.
        parts = dict(self.record.get("env_code") or {})
        return {part: self.record["code"].get(part, digest) for part, digest in parts.items()}

    @property
    def warnings(self) -> list[str]:
        """The messages with which the run warned its user."""
        return [str(message) for message in self.record.get("warnings") or []]

    @property
    def algorithm(self) -> str:
        """Its `algo.name`, with the class of the user's own learner if it has one."""
        name = str(self.config["algo.name"])
        learner = self.config.get("algo.learner._target_")
        return f"{name}+{short_name(learner)}" if learner else name

    @property
    def identity(self) -> dict[str, Any]:
        """The columns that name the run in a table."""
        return {
            "dir": str(self.path),
            "env": self.config["env.name"],
            "algo": self.algorithm,
            "seed": self.config["seed"],
            "variant": self.variant,
        }


def short_digest(code: dict[str, str]) -> str:
    """Return six characters that stand for some digests of code in a name."""
    return variant_id({"hash": "", "code": code})[1:7]


def load(roots: Sequence[Place], with_metrics: bool = True) -> tuple[list[LoadedRun], list[str]]:
    """Return the runs, each counted once, and a line on each folder that could not be read."""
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
            runs[key] = max(runs.get(key, run), run, key=_progress)
    return list(runs.values()), damaged


def _progress(run: LoadedRun) -> tuple[bool, bool, float]:
    """Return how far a run has come, to choose among its copies."""
    return run.status == "finished", run.failed, run.costs["steps"]


def _read(folder: RunFolder, with_metrics: bool) -> LoadedRun:
    record = folder.record()
    rows = folder.metrics() if with_metrics else []
    validated = [row for row in rows if "eval/return_mean" in row]
    costs = {axis: float(record[axis]) for axis in AXES}
    if rows and record["status"] != "finished":  # its record is as old as its last checkpoint
        costs["steps"] = max(costs["steps"], rows[-1]["steps"])
        costs["seconds"] = max(costs["seconds"], rows[-1]["time/seconds"])
    untrained = (record.get("initial_validation") or {}).get("return_mean")
    config = dict(flatten(folder.config()))
    history = History(rows, record, config, folder.policy_file)
    run = LoadedRun(
        path=folder.path,
        status=folder.status(record),
        record=record,
        config=config,
        variant=variant_id(record),
        costs=costs,
        validated_at={
            "steps": _column(validated, "steps"),
            "seconds": _column(validated, "time/seconds"),
        },
        validations=_column(validated, "eval/return_mean"),
        untrained=math.nan if untrained is None else float(untrained),
        traces=_traces(history, record.get("initial_validation") or {}),
        diagnoses=diagnose(history),
    )
    _require_what_reports_use(run)
    return run


def _traces(history: History, initial_validation: dict[str, Any]) -> dict[str, Trace]:
    """Return every metric as it is drawn. Those of validation begin with the untrained policy's."""
    series = dict(history.series)
    for name, value in initial_validation.items():
        if isinstance(value, int | float):
            steps, values = history[f"eval/{name}"]
            series[f"eval/{name}"] = Series(np.append(0, steps), np.append(value, values))
    return {name: Trace.of(own) for name, own in series.items()}


def _column(rows: list[dict[str, Any]], key: str) -> np.ndarray:
    return np.array([row[key] for row in rows], dtype=float)


def _require_what_reports_use(run: LoadedRun) -> None:
    """Raise now if a value is missing or is no number, so that the run counts as damaged."""
    np.array([run.rank, run.config["seed"], run.record["iterations"]], dtype=float)
    _ = run.identity, run.failed, run.env_code, run.warnings, run.record["hardware"]["cpu"]
    _ = run.task_returns


def as_table(runs: list[LoadedRun]) -> "pandas.DataFrame":
    """Return a row for each run, with its outcome and a column for each setting."""
    import pandas

    rows = []
    for run in runs:
        known = run.record | (run.record["result"] or {}) | run.identity
        known["return_unseen"] = run.task_returns.get(Tested(True, None), [np.nan])[0]
        known["status"] = run.status
        known["failed"] = run.failed
        known["env_code"] = short_digest(run.env_code) if run.env_code else ""
        settings = {key: untagged(value) for key, value in run.config.items()}
        rows.append({name: known.get(name, np.nan) for name in COLUMNS} | settings)
    table = pandas.DataFrame(rows, columns=None if rows else COLUMNS)
    return table.sort_values(["env", "algo", "variant", "seed"], ignore_index=True)
