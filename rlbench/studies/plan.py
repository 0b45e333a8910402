"""Many runs from one command: a multirun, or a named study from `conf/experiment/`."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any, Literal

from rlbench.config import command, overrides, schema
from rlbench.config.files import Folders
from rlbench.config.yaml_file import read_yaml
from rlbench.errors import InputError, suggest
from rlbench.runs.settings import LIMITS
from rlbench.settings import Count, Schema
from rlbench.system.plain import flatten

SWEEPER_KEYS = ("hydra/sweeper", "hydra.sweeper.")
PLUGIN_KEYS = ("hydra/launcher", "hydra.launcher.", *SWEEPER_KEYS)
LIMIT_KEYS = frozenset(f"budget.{name}" for name in LIMITS)
DEFAULTS = ("hydra/sweeper=basic", "hydra/launcher=basic")  # what a study does without a plugin


@dataclass(frozen=True)
class Experiment(Schema):
    """A study's file."""

    grid: dict[str, Any] = field(default_factory=dict)  # a list of values for each key
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)  # settings, by label
    settings: dict[str, Any] = field(default_factory=dict)  # for every run
    budgets: dict[str, dict[str, Any]] = field(default_factory=dict)  # by environment
    seeds: dict[str, Count] = field(default_factory=dict)  # by environment: the grid's first few
    jobs: Count | Literal["auto"] = 1  # runs side by side


@dataclass(frozen=True)
class Study:
    """The runs of one command, and where they are to be carried out."""

    runs: list[list[str]]  # the overrides of each
    jobs: int | Literal["auto"]
    hydra: list[str]  # overrides that choose and set a Hydra launcher


def split_off_plugins(texts: list[str]) -> tuple[list[str], list[str]]:
    """Return the overrides for the runs, and those for Hydra's launcher and sweeper."""
    hydra = [text for text in texts if overrides.key_of(text).startswith(PLUGIN_KEYS)]
    own = [text for text in texts if text not in hydra]
    return own, [text for text in hydra if text not in DEFAULTS]


def chosen_sweeper(texts: list[str]) -> str | None:
    """Return the name of the sweeper plugin that a command chooses, if it chooses one."""
    names = [text.partition("=")[2] for text in texts if overrides.key_of(text) == "hydra/sweeper"]
    return names[-1] if names and names[-1] != "basic" else None


def plan(texts: list[str], multirun: bool) -> Study | None:
    """Return the study that a command describes, or None if it is for a single run."""
    names = [text.partition("=")[2] for text in texts if overrides.key_of(text) == "experiment"]
    if not names and not multirun:
        return None
    given, hydra = split_off_plugins([t for t in texts if overrides.key_of(t) != "experiment"])
    if stray := [text for text in hydra if overrides.key_of(text).startswith(SWEEPER_KEYS)]:
        raise InputError(f"{stray[0]}: needs -m and a plugin, such as hydra/sweeper=optuna.")
    folders = command.folders_of(given)
    combinations = overrides.expand(given, folders)
    if not names:
        return Study(combinations, 1, hydra)
    path = folders.require("experiment", names[-1])
    experiment = schema.validate(Experiment, read_yaml(path), f"{path}: ")
    _refuse_idle_keys(experiment, folders, str(path))
    own = _runs(experiment, set(map(overrides.key_of, given)), str(path))
    overrides.check_job_count(len(own) * len(combinations))
    label = overrides.to_text("study", names[-1])
    runs = [[label, *run, *more] for run in own for more in combinations]
    if "seed" not in map(overrides.key_of, given):
        runs = [run for run in runs if _among_its_seeds(run, experiment)]
    return Study([_with_budget(run, experiment, str(path)) for run in runs], experiment.jobs, hydra)


def _refuse_idle_keys(experiment: Experiment, folders: Folders, source: str) -> None:
    """Refuse the keys of a study's file that no run could be affected by."""
    grid = dict(flatten(experiment.grid))
    settings = dict(flatten(experiment.settings))
    variants = [dict(flatten(variant)) for variant in experiment.variants.values()]
    if twice := sorted(grid.keys() & settings.keys()):
        raise InputError(
            f"{source}: settings.{twice[0]}: the grid replaces it. Remove one of them."
        )
    if experiment.budgets and any((settings | grid).get(key) for key in LIMIT_KEYS):
        raise InputError(f"{source}: budgets: every run has a limit already. Remove one of them.")
    if experiment.seeds and "seed" not in grid:
        raise InputError(f"{source}: seeds: takes the first few of grid.seed, which is not there.")

    def named(key: str) -> set[str]:
        listed = grid[key] if isinstance(grid.get(key), list) else []
        return {*map(str, listed), *(str(own[key]) for own in (settings, *variants) if key in own)}

    environments = named("env") | experiment.budgets.keys() | set(folders.options("env"))
    for name in experiment.seeds:
        if name not in environments:
            raise InputError(
                f"{source}: seeds: there is no '{name}'. {suggest(name, environments)}"
            )
    algorithms = named("algo.name") | experiment.variants.keys() | set(folders.options("algo"))
    for env, entry in experiment.budgets.items():
        for name, value in entry.items():
            if isinstance(value, dict) and name not in algorithms:
                hint = suggest(name, algorithms)
                raise InputError(f"{source}: budgets.{env}: there is no '{name}'. {hint}")


def _runs(experiment: Experiment, replaced: set[str], source: str) -> list[list[str]]:
    """Return the file's runs. A key on the command line replaces the file's values for it."""
    gone = replaced | LIMIT_KEYS if replaced & LIMIT_KEYS else replaced

    def texts(settings: dict[str, Any]) -> list[str]:
        return [overrides.to_text(k, v) for k, v in flatten(settings) if k not in gone]

    axes = []
    for key, values in flatten(experiment.grid):
        if not isinstance(values, list) or not values:
            raise InputError(f"{source}: grid.{key}: must be a list of values, such as [0, 1].")
        if key not in replaced:
            axes.append([[overrides.to_text(key, value)] for value in values])
    if variants := experiment.variants:
        axes.append([texts(v) + texts({"algo.name": label}) for label, v in variants.items()])
    overrides.check_job_count(math.prod(map(len, axes)))
    common = texts(experiment.settings)
    return [common + [t for part in parts for t in part] for parts in itertools.product(*axes)]


def _values(run: list[str]) -> dict[str, Any]:
    return command.DEFAULTS | {override.key: override.value for override in overrides.parse(run)}


def _among_its_seeds(run: list[str], experiment: Experiment) -> bool:
    values = _values(run)
    seeds = experiment.grid.get("seed", [])
    kept = experiment.seeds.get(str(values["env"]), len(seeds))
    return values.get("seed") not in seeds[kept:]


def _with_budget(run: list[str], experiment: Experiment, source: str) -> list[str]:
    """Add the study's budget for the task, or for the algorithm on it. Those of presets differ."""
    values = _values(run)
    if any(values.get(key) for key in LIMIT_KEYS):
        return run
    env = str(values["env"])
    entry = experiment.budgets.get(env, {})
    budget = {key: value for key, value in entry.items() if not isinstance(value, dict)}
    for name in (str(values["algo"]), str(values.get("algo.name"))):
        budget = entry[name] if isinstance(entry.get(name), dict) else budget
    if not any(budget.get(name) for name in LIMITS):
        raise InputError(
            f"{source}: budgets: has no limit for env={env}, and a study never takes a "
            f"preset's. Add `{env}: {{steps: 1000000}}` there, or budget.steps=... to the command."
        )
    return [overrides.to_text(f"budget.{key}", value) for key, value in budget.items()] + run
