"""Runs sorted into groups of seeds, and groups into the environments that they are compared on."""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from rlbench import registry
from rlbench.analysis import statistics
from rlbench.analysis.runs import LoadedRun
from rlbench.runs.folder import variant_id
from rlbench.runs.settings import CIRCUMSTANCES

UNEQUAL_STEPS = 1.25  # the ratio of most to fewest that a report flags
ENOUGH_SEEDS = 5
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


@dataclass(frozen=True)
class Group:
    """Runs that differ in nothing but their seed."""

    label: str
    runs: list[LoadedRun]

    @property
    def config(self) -> dict[str, Any]:
        return self.runs[0].config

    @property
    def scored(self) -> list[LoadedRun]:
        return [run for run in self.runs if run.score is not None]

    @property
    def scores(self) -> np.ndarray:
        return np.array([run.score for run in self.scored], dtype=float)

    @property
    def counts(self) -> str:
        return f"{len(self.scored)} of {len(self.runs)}"

    @functools.cached_property
    def estimate(self) -> statistics.Estimate:
        return (
            statistics.iqm_interval(self.scores)
            if self.scored
            else statistics.Estimate(*[np.nan] * 3)
        )


@dataclass(frozen=True)
class Comparison:
    """The groups on one environment, best first."""

    label: str
    groups: list[Group]
    given_target: float | None

    @property
    def drawn(self) -> list[Group]:
        return [group for group in self.groups if group.scored][:MAX_DRAWN]

    @functools.cached_property
    def target(self) -> float:
        env_id = self.groups[0].config.get("env.id")
        declared = getattr(gymnasium.registry.get(env_id or ""), "reward_threshold", None)
        for known in (self.given_target, declared, registry.task(env_id).target):
            if known is not None:
                return float(known)
        firsts = [r.validations[0, 2] for g in self.groups for r in g.scored if len(r.validations)]
        best = self.groups[0].estimate.value
        return float(best - (1 - TARGET_SHARE) * max(best - min(firsts, default=best), 0))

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
            f"Fewer than {ENOUGH_SEEDS} seeds, too few for intervals: {_some(few)}.": few,
            f"Figures and pairs show the best {MAX_DRAWN} groups only.": len(self.groups)
            > MAX_DRAWN,
        }
        return [message for message, applies in checks.items() if applies]


def compare(runs: list[LoadedRun], targets: dict[str, float]) -> list[Comparison]:
    by_task = _sorted_into(
        runs, lambda run: json.dumps([run.config["env.name"], _task(run.config)])
    )
    labels = _labels([(part[0].config["env.name"], _task(part[0].config)) for part in by_task])
    comparisons = []
    for label, part in zip(labels, by_task, strict=True):
        seeds = _sorted_into(part, lambda run: run.variant)
        names = _labels([(g[0].config["algo.name"], _identity(g[0])) for g in seeds])
        groups = [
            Group(name, sorted(g, key=lambda r: r.config["seed"]))
            for name, g in zip(names, seeds, strict=True)
        ]
        groups.sort(key=lambda g: (-np.nan_to_num(g.estimate.value, nan=-np.inf), g.label))
        comparisons.append(Comparison(label, groups, targets.get(part[0].config["env.name"])))
    return sorted(comparisons, key=lambda comparison: comparison.label)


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


def _labels(named: list[tuple[str, dict[str, Any]]]) -> list[str]:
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


def _some(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
