"""W&B sweep files: read, completed, and checked against our schemas."""

import copy
import hashlib
import json
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.config import overrides
from rlbench.config.yaml_file import read_yaml
from rlbench.errors import InputError, MismatchError
from rlbench.studies.composing import Composer
from rlbench.studies.early_stopping import Hyperband
from rlbench.studies.search import (
    DEFAULT_SEEDS,
    Search,
    check_fixed,
    checked_seeds,
    split_off_seeds,
)
from rlbench.system.plain import strict

with warnings.catch_warnings():  # it uses an outdated pydantic option
    warnings.simplefilter("ignore")
    import sweeps

METRIC = "eval/return_mean"
STOPPING = "early_terminate"
MAX_SEEDS_IN_RANGE = 5  # that a trial takes of a range of seeds
CHECKED_VALUES = 50  # per parameter
MAX_GRID = 100_000


class Trial(NamedTuple):
    """Values that a search has tried, and their objective."""

    values: dict[str, Any]
    score: float | None  # minus infinity for a failure, and None if the trial lost its machine


@dataclass(frozen=True)
class Sweep:
    """A checked sweep file."""

    name: str
    config: dict[str, Any]  # as W&B takes it, with dotted parameter names
    fixed: list[str]  # overrides for every trial
    seeds: tuple[int, ...] = DEFAULT_SEEDS  # which are repeats of a trial, and no parameter

    @property
    def label(self) -> str:
        """Names the folder of a local sweep: another file is another sweep."""
        parts = json.dumps([self.config, self.fixed, self.seeds], sort_keys=True)
        return f"{self.name}-{hashlib.sha256(parts.encode()).hexdigest()[:8]}"

    @property
    def stopping(self) -> Hyperband | None:
        """The rule by which poor trials are stopped early, if there is one."""
        return Hyperband.of(self.config[STOPPING]) if STOPPING in self.config else None

    def search(self, label: str) -> Search:
        """Return what its trials share. A parameter with one `value` is fixed."""
        parameters = self.config["parameters"]
        constants = {key: spec["value"] for key, spec in parameters.items() if "value" in spec}
        searched = [key for key in parameters if key not in constants]
        return Search(label, self.fixed + as_overrides(constants), searched, self.seeds)

    def ignored_locally(self) -> Iterator[str]:
        """Yield a note on each key that only a W&B server acts on."""
        weighted = any("probabilities" in spec for spec in self.config["parameters"].values())
        if weighted and self.config["method"] != "random":
            yield f"probabilities are ignored by a local {self.config['method']} search"

    def suggest(self, history: list[Trial]) -> dict[str, Any] | None:
        """Return the next trial's values, given the trials before it. At the end, return None."""
        trials = history
        if self.config["method"] == "bayes":
            trials = _standardised([trial for trial in history if trial.score is not None])
        runs = list(map(_as_library_run, trials))
        seed = seeding.derive(self.seeds[0], "sweep", len(history))  # so that it repeats itself
        with seeding.lend_global_generators(seed), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            run = sweeps.next_run(_for_the_library(self.config), runs)
        return None if run is None else {k: strict(v["value"]) for k, v in run.config.items()}


def _has_score(trial: Trial) -> bool:
    return trial.score is not None and math.isfinite(trial.score)


def _standardised(trials: list[Trial]) -> list[Trial]:
    """Scale the scores to a range of 1, since the library takes small differences for none."""
    scores = [trial.score for trial in trials if _has_score(trial)]
    width = float(np.ptp(np.array(scores or [0], dtype=float))) or 1.0
    return [Trial(values, score and score / width) for values, score in trials]


def _as_library_run(trial: Trial) -> sweeps.SweepRun:
    """Return a trial as the library takes it. It gives a failed one the worst score so far."""
    return sweeps.SweepRun(
        config={key: {"value": value} for key, value in trial.values.items()},
        state=sweeps.RunState.finished if _has_score(trial) else sweeps.RunState.failed,
        summaryMetrics={METRIC: trial.score} if _has_score(trial) else {},
    )


def as_overrides(values: dict[str, Any]) -> list[str]:
    """Return a trial's values as words of a command."""
    return [overrides.to_text(key, value) for key, value in values.items()]


def read(path: Path, more: list[str]) -> Sweep:
    """Return the checked sweep of a file. `more` are overrides from the command line."""
    config = read_yaml(path)
    config["metric"] = _metric(config.get("metric", {"name": METRIC}), path)
    if not isinstance(config.get("parameters"), dict) or not config["parameters"]:
        raise InputError(f"{path}: parameters: name the keys to search, such as algo.sigma.")
    config["parameters"] = dict(_dotted(config["parameters"], path))
    if type(cap := config.get("run_cap", 1)) is not int or cap < 1:
        raise InputError(f"{path}: run_cap: must be a whole number from 1; got {cap!r}.")
    fixed = overrides_in(config.pop("command", []), path) + more
    config.pop("program", None)
    _check_against_wandb(config, path)
    if clash := config["parameters"].keys() & set(map(overrides.key_of, fixed)):
        raise InputError(f"{min(clash)}: {path} already sets it. Change it there.")
    fixed, seeds = split_off_seeds(fixed)
    if "seed" in config["parameters"]:
        seeds = _seeds_in(config["parameters"].pop("seed"), path)
    if not config["parameters"]:
        raise InputError(
            f"{path}: parameters: seeds are repeats, so name a key to search. To train several "
            "seeds of one setting, run: rlbench -m seed=0,1,2"
        )
    sweep = Sweep(path.stem, config, fixed, seeds)
    _check_trials(sweep, path)
    return sweep


def _seeds_in(spec: dict[str, Any], path: Path) -> tuple[int, ...]:
    """Return the seeds that the parameter `seed` lists, or the first few of its range."""
    if "value" in spec or "values" in spec:
        return checked_seeds(spec.get("values") or [spec.get("value")])
    if type(spec.get("min")) is not int or type(spec.get("max")) is not int:
        raise InputError(f"{path}: seed: seeds are repeats. List them, as in values: [0, 1, 2].")
    seeds = checked_seeds(range(spec["min"], spec["max"] + 1)[:MAX_SEEDS_IN_RANGE])
    print(f"Note: seeds are repeats, so every trial is trained on {seeds[0]} to {seeds[-1]}.")
    return seeds


def _metric(given: Any, path: Path) -> dict[str, Any]:
    metric = {"goal": "maximize"} | given if isinstance(given, dict) else {}
    if metric.get("name") != METRIC or metric["goal"] != "maximize":
        raise InputError(f"{path}: metric: must be `name: {METRIC}` with `goal: maximize`.")
    if metric.get("impute", "worst") != "worst":
        raise InputError(f"{path}: metric.impute: a failed trial counts as the worst. Remove it.")
    return metric


def overrides_in(command: Any, path: Path | str) -> list[str]:
    """Return the settings among the words of the file's `command`."""
    if not isinstance(command, list):
        raise InputError(f"{path}: command: must be a list, with one argument per line.")
    words = list(map(str, command))
    if flags := [word for word in words if word.startswith("--")]:
        raise InputError(f"{path}: command: takes only key=value. Give {flags[0]} to `sweep`.")
    return [word for word in words if "=" in word and not word.startswith(("$", "-"))]


def _check_against_wandb(config: dict[str, Any], path: Path) -> None:
    """Refuse a file that W&B's own schema refuses."""
    try:
        problems = sweeps.config.schema_violations_from_proposed_config(_for_the_library(config))
    except Exception as error:  # it raises many kinds on odd shapes
        problems = [str(error)]
    deprecations = tuple(sweeps.params.PARAM_DEPRECATION_MAP.values())  # which W&B still runs
    if notes := [problem for problem in problems if problem.endswith(deprecations)]:
        print(f"Note: {notes[0]}")
    if errors := [problem for problem in problems if problem not in notes]:
        raise InputError(f"{path}: not a valid W&B sweep: {errors[0].splitlines()[0]:.300}")


def _dotted(parameters: dict[str, Any], path: Path, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, spec in parameters.items():
        if not isinstance(spec, dict):
            raise InputError(f"{path}: {prefix}{key}: needs `value`, `values`, or `min` and `max`.")
        if isinstance(spec.get("parameters"), dict):
            yield from _dotted(spec["parameters"], path, f"{prefix}{key}.")
            continue
        for name in ("min", "max", "q", "mu", "sigma"):
            if type(spec.get(name, 0)) not in (int, float):
                raise InputError(
                    f"{path}: {prefix}{key}: {name} must be a number, with a decimal point and no "
                    f"comma or quotes; got {spec[name]!r}."
                )
        yield f"{prefix}{key}", spec


def _for_the_library(config: dict[str, Any]) -> dict[str, Any]:
    """Return a sweep without what W&B's server takes and its `sweeps` library does not."""
    config = copy.deepcopy(config)
    config.pop("run_cap", None)
    if isinstance(config.get(STOPPING), dict):
        config[STOPPING].pop("strict", None)
    for spec in config["parameters"].values():
        if config.get("method") == "bayes" and spec.pop("probabilities", None):
            spec["distribution"] = "categorical"
    return config


def _check_trials(sweep: Sweep, path: Path) -> None:
    """Compose a first trial, and then each parameter's own values and bounds in turn."""
    parameters = sweep.config["parameters"]
    sizes = [_grid_size(spec) for spec in parameters.values()]
    if sweep.config["method"] == "grid" and np.prod(sizes, dtype=float) > MAX_GRID:
        raise InputError(f"{path}: the grid has over {MAX_GRID:,} points. Use method: random.")
    try:
        first = sweep.suggest([]) or {}
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: not a valid W&B sweep: {error}") from None
    check_fixed(sweep.fixed + as_overrides(first))
    if STOPPING in sweep.config:
        Hyperband.of(sweep.config[STOPPING])
    trials = [first]
    fitting = 0
    composer = Composer()
    for key, spec in parameters.items():
        values = spec.get("values", [])[:CHECKED_VALUES]
        bounds_are_exponents = spec.get("distribution", "").endswith("log_uniform")
        if "min" in spec and "max" in spec and not bounds_are_exponents:
            values = [type(first[key])(spec[side]) for side in ("min", "max")]
        trials += [first | {key: value} for value in values if value != first[key]]
    for values in trials:
        try:
            composer.job(sweep.fixed + as_overrides(values))
            fitting += 1
        except InputError as error:
            if not isinstance(error, MismatchError) or (values is trials[-1] and not fitting):
                raise InputError(f"{path}: {error}") from None
    composer.refuse_unused_keys()


def _grid_size(spec: dict[str, Any]) -> float:
    if "values" in spec:
        return len(spec["values"])
    return float((spec.get("max", 0) - spec.get("min", 0)) / spec.get("q", 1) + 1)
