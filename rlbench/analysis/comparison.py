"""Runs sorted into groups of seeds, and groups into the environments that they are compared on."""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rlbench import registry
from rlbench.analysis import statistics
from rlbench.analysis.options import Options, chosen
from rlbench.analysis.runs import AXES, LoadedRun
from rlbench.analysis.statistics import ENOUGH_SEEDS
from rlbench.errors import InputError
from rlbench.runs.folder import variant_id
from rlbench.runs.settings import CIRCUMSTANCES

UNEQUAL_STEPS = 1.25  # the ratio of most to fewest that a report flags
MAX_DRAWN = 10  # groups per environment, in figures and in pairs
TARGET_SHARE = 0.9  # of the way from the worst first validation to the best score
# Settings that change what a return means: runs that differ in one are never set side by side.
TASK_KEYS = (
    "env.id",
    "env.entry_point",
    "env.native",
    "env.kwargs",
    "env.wrappers",
    "env.max_steps",
    "env.tasks",
    "env.common_reward",
)


class Names(NamedTuple):
    """What a user may call a group or an environment, the most exact first."""

    label: str  # as the report shows it
    full: str  # the name, with the settings that tell it from its namesakes
    name: str  # algo.name or env.name


class Anchor(NamedTuple):
    """A return that others are measured against."""

    value: float
    source: str


@dataclass(frozen=True)
class Group:
    """Runs that differ in nothing but their seed."""

    names: Names
    runs: list[LoadedRun]

    @property
    def label(self) -> str:
        return self.names.label

    @property
    def config(self) -> dict[str, Any]:
        return self.runs[0].config

    @property
    def scored(self) -> list[LoadedRun]:
        return [run for run in self.runs if run.score is not None]

    @property
    def validated(self) -> list[LoadedRun]:
        return [run for run in self.scored if len(run.validations)]

    @property
    def scores(self) -> np.ndarray:
        return np.array([run.score for run in self.scored], dtype=float)

    @property
    def counts(self) -> str:
        return f"{len(self.scored)} of {len(self.runs)}"

    @functools.cached_property
    def estimate(self) -> statistics.Estimate:
        return statistics.iqm_interval(self.scores)

    def cost(self, axis: str) -> float:
        """The median steps or seconds of the finished runs."""
        return float(np.median([run.record[axis] for run in self.scored] or np.nan))

    @functools.cached_property
    def curves(self) -> dict[str, tuple[np.ndarray, statistics.Estimate]]:
        """The IQM of validation returns on each axis. It starts at 0 if all runs have that."""
        runs = self.validated
        from_zero = not np.isnan([run.untrained for run in runs]).any()
        return {
            axis: statistics.common_curve([run.curve(axis, from_zero) for run in runs])
            for axis in AXES
            if runs
        }


@dataclass(frozen=True)
class Comparison:
    """The groups on one environment: in the user's order, and otherwise the best first."""

    names: Names
    groups: list[Group]
    given_target: float | None

    @property
    def label(self) -> str:
        return self.names.label

    @property
    def scored(self) -> list[Group]:
        return [group for group in self.groups if group.scored]

    @property
    def drawn(self) -> list[Group]:
        return self.scored[:MAX_DRAWN]

    @property
    def floor(self) -> float:
        """The worst of the runs' first validations, or else of their scores."""
        runs = [run for group in self.groups for run in group.validated]
        firsts = [r.validations[0, 2] if np.isnan(r.untrained) else r.untrained for r in runs]
        return float(min(firsts or [group.scores.min() for group in self.scored]))

    @functools.cached_property
    def target(self) -> Anchor:
        env_id = self.groups[0].config.get("env.id")
        declared = getattr(gymnasium.registry.get(env_id or ""), "reward_threshold", None)
        for value, source in (
            (self.given_target, "given target"),
            (declared, "Gymnasium's threshold"),
            (registry.task(env_id).target, "rlbench's target"),
        ):
            if value is not None:
                return Anchor(float(value), source)
        best = max(group.estimate.value for group in self.scored)
        value = best - (1 - TARGET_SHARE) * max(best - self.floor, 0)
        return Anchor(float(value), f"{TARGET_SHARE:.0%} of the way to the best IQM")

    def flags(self) -> list[str]:
        """What makes this comparison less than fair."""
        configs, runs = [g.config for g in self.groups], [r for g in self.groups for r in g.runs]
        keys = differing(configs)
        machines = {
            (r.record["hardware"]["cpu"], r.record["hardware"].get("workers")) for r in runs
        }
        few = [group.label for group in self.groups if len(group.scored) < ENOUGH_SEEDS]
        steps = [r.record["steps"] for group in self.groups for r in group.scored] or [0]
        checks = {
            "Budgets are unequal.": any(key.startswith("budget.") for key in keys),
            f"The runs took unequal numbers of steps, from {min(steps):,} to {max(steps):,}.": (
                len(self.groups) > 1 and max(steps) > UNEQUAL_STEPS * min(steps)
            ),
            "Reward shaping in training differs.": any(k.startswith("env.shaping.") for k in keys),
            "Hardware or worker counts differ, so seconds do not compare.": len(machines) > 1,
            "Tests have different numbers of episodes.": "eval.episodes" in keys,
            "rlbench's code differs between groups.": len(
                {r.record["code"].get("rlbench") for r in runs}
            )
            > 1,
            "Some runs went on after their code had changed.": any(
                r.record.get("code_changes") for r in runs
            ),
            "Some scores are from validation seeds, not the test.": any(
                c.get("eval.final") != "test" for c in configs
            ),
            f"Fewer than {ENOUGH_SEEDS} seeds, too few for intervals: {some(few)}.": few,
            f"Figures and pairs show the first {MAX_DRAWN} groups only.": len(self.groups)
            > MAX_DRAWN,
        }
        return [message for message, applies in checks.items() if applies]


def compare(runs: list[LoadedRun], options: Options) -> list[Comparison]:
    by_task = _sorted_into(
        runs, lambda run: json.dumps([run.config["env.name"], _task(run.config)])
    )
    tasks = [(part[0].config["env.name"], _task(part[0].config)) for part in by_task]
    comparisons = [
        Comparison(names, _groups(part, options), chosen(options.targets, names))
        for names, part in zip(_names(tasks, options.labels), by_task, strict=True)
    ]
    options.check_names(
        environments={name for comparison in comparisons for name in comparison.names},
        groups={name for c in comparisons for group in c.groups for name in group.names},
    )
    return sorted(comparisons, key=lambda c: (options.rank(c.names), c.label))


def _groups(runs: list[LoadedRun], options: Options) -> list[Group]:
    variants = _sorted_into(runs, lambda run: run.variant)
    algorithms = [(seeds[0].config["algo.name"], _identity(seeds[0])) for seeds in variants]
    groups = [
        Group(names, sorted(seeds, key=lambda run: run.config["seed"]))
        for names, seeds in zip(_names(algorithms, options.labels), variants, strict=True)
    ]
    groups.sort(key=lambda g: (-np.nan_to_num(g.estimate.value, nan=-np.inf), g.label))
    return sorted(groups, key=lambda group: options.rank(group.names))


def differing(configs: list[dict[str, Any]]) -> list[str]:
    """The keys that decide results, and that have different values in some of the configs."""
    keys = dict.fromkeys(key for config in configs for key in config)
    return [
        key
        for key in keys
        if key.split(".")[0] not in (*CIRCUMSTANCES, "seed")
        and len({repr(config.get(key)) for config in configs}) > 1
    ]


def _sorted_into(
    runs: Iterable[LoadedRun], key: Callable[[LoadedRun], str]
) -> list[list[LoadedRun]]:
    parts = defaultdict(list)
    for run in runs:
        parts[key(run)].append(run)
    return [parts[name] for name in sorted(parts)]


def _task(config: dict[str, Any]) -> dict[str, Any]:
    return {key: config[key] for key in sorted(config) if key.startswith(TASK_KEYS)}


def _identity(run: LoadedRun) -> dict[str, Any]:
    return run.config | {"code": variant_id({"hash": "", "code": run.record["code"]})[1:7]}


def _names(named: list[tuple[str, dict[str, Any]]], labels: dict[str, str]) -> list[Names]:
    """The user's label for a name also stands for it in the full names of its variants."""
    found = []
    for (name, _), full in zip(named, _full_names(named), strict=True):
        label = labels.get(full, labels.get(name, str(name)) + full.removeprefix(str(name)))
        found.append(Names(label, full, str(name)))
    label, count = Counter(names.label for names in found).most_common(1)[0]
    if count > 1:
        twins = " and ".join(names.full for names in found if names.label == label)
        raise InputError(f"labels: {twins} would both be '{label}'. Give each its own.")
    return found


def _full_names(named: list[tuple[str, dict[str, Any]]]) -> list[str]:
    """Each name, with enough of its settings to tell it from others of that name."""
    namesakes = defaultdict(list)
    for name, config in named:
        namesakes[name].append(config)
    keys = {name: differing(configs)[:2] for name, configs in namesakes.items()}
    labels = []
    for name, config in named:
        details = [f"{key.rpartition('.')[2]}={brief(config.get(key)):.24}" for key in keys[name]]
        labels.append(f"{name} ({', '.join(details)})" if details else str(name))
    counts = Counter(labels)
    return [f"{label} #{i + 1}" if counts[label] > 1 else label for i, label in enumerate(labels)]


def brief(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def some(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
