"""Runs sorted into the environments that they are compared on, and there into groups of seeds."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium
import numpy as np

from rlbench import registry
from rlbench.analysis.groups import Group, is_scripted
from rlbench.analysis.names import Config, Described, Names, name_all, refuse_shared_labels
from rlbench.analysis.options import Options, chosen
from rlbench.analysis.runs import LoadedRun, short_digest

MAX_DRAWN = 10  # learners per environment, in figures and in pairs; and as many baselines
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
    "eval.max_steps",
)


class Anchor(NamedTuple):
    """A return that others are measured against."""

    value: float
    source: str


@dataclass(frozen=True)
class Comparison:
    """The groups on one environment: in the user's order, and otherwise the best first.

    Only the learners decide the target, the matched costs and what a failure counts as, so a
    baseline changes none of their numbers.
    """

    names: Names
    groups: list[Group]
    given_target: float | None
    edited: list[str]  # the parts of its code that differ among the runs with its settings

    @property
    def label(self) -> str:
        return self.names.label

    @property
    def runs(self) -> list[LoadedRun]:
        return [run for group in self.groups for run in group.runs]

    @property
    def scored(self) -> list[Group]:
        """The groups that have a score."""
        return [group for group in self.groups if group.counted]

    @property
    def drawn(self) -> list[Group]:
        """The groups that figures and pairs have room for."""
        learners = [group for group in self.scored if not group.is_baseline]
        baselines = [group for group in self.scored if group.is_baseline]
        labels = {group.label for group in learners[:MAX_DRAWN] + baselines[:MAX_DRAWN]}
        return [group for group in self.scored if group.label in labels]

    @property
    def learners(self) -> list[Group]:
        """The groups that are no baseline, whether or not they have a score."""
        return [group for group in self.groups if not group.is_baseline]

    @property
    def deciding(self) -> list[Group]:
        """The learners that have a score, or the baselines if there is nothing else."""
        return [group for group in self.learners if group.counted] or self.scored

    @property
    def worst(self) -> float:
        """The return that a failed run counts with."""
        return (self.learners or self.groups)[0].worst

    @property
    def floor(self) -> float:
        """The worst of the runs' first validations, or else of their scores."""
        firsts = [run.first_validation for group in self.deciding for run in group.counted]
        return min((first for first in firsts if not math.isnan(first)), default=self.worst)

    @property
    def spread(self) -> float:
        """How far the best score lies above the worst return."""
        return max(float(group.scores.max()) for group in self.scored) - self.worst

    @functools.cached_property
    def target(self) -> Anchor:
        """The return at which the environment counts as solved."""
        if self.given_target is not None:
            return Anchor(self.given_target, "given target")
        if not self.edited and (published := _published_target(self.groups[0].config)):
            return published
        best = max(group.estimate.value for group in self.deciding)
        value = best - (1 - TARGET_SHARE) * max(best - self.floor, 0)
        return Anchor(float(value), f"{TARGET_SHARE:.0%} of the way to the best IQM")


def _published_target(config: Config) -> Anchor | None:
    """Return the threshold that goes with an environment's id, if the task is that id's own."""
    spec = gymnasium.registry.get(config.get("env.id") or "")
    if spec is None or _changes_the_task(config, spec):
        return None
    if spec.reward_threshold is not None:
        return Anchor(float(spec.reward_threshold), "Gymnasium's threshold")
    if (target := registry.task(spec.id).target) is not None:
        return Anchor(target, "rlbench's target")
    return None


def _changes_the_task(config: Config, spec: gymnasium.envs.registration.EnvSpec) -> bool:
    """Return whether any setting makes the task another than the one that was registered."""
    registered = {f"env.kwargs.{key}": value for key, value in spec.kwargs.items()}
    for key, value in config.items():
        is_argument = key.startswith("env.kwargs.") and key != "env.kwargs.render_mode"
        if is_argument and (key not in registered or repr(value) != repr(registered[key])):
            return True
    if config.get("env.max_steps") not in (None, spec.max_episode_steps):
        return True
    return any(config.get(key) for key in ("env.wrappers", "env.tasks"))


class _Version(NamedTuple):
    """The runs on one environment: with the same settings for it, and the same code."""

    runs: list[LoadedRun]
    edited: list[str]  # as in `Comparison`

    @property
    def described(self) -> Described:
        run = self.runs[0]
        code = {"code": short_digest(run.env_code)} if self.edited else {}
        return Described(str(run.config["env.name"]), _task_settings(run) | code)


def compare(runs: list[LoadedRun], options: Options) -> list[Comparison]:
    """Return a comparison for each environment, in the user's order and otherwise by name."""
    versions = []
    for alike in _sorted_into(runs, _task_key):
        edited = _edited_parts(alike)
        parts = _sorted_into(alike, lambda run: short_digest(run.env_code))
        versions += [_Version(part, edited) for part in parts]
    named = name_all([version.described for version in versions], options.labels)

    # Only the user knows whether an edit has changed the task, and says no by giving one label.
    joined: dict[tuple[str, str], list[tuple[Names, _Version]]] = defaultdict(list)
    for names, version in zip(named, versions, strict=True):
        joined[names.label, _task_key(version.runs[0])].append((names, version))
    refuse_shared_labels([members[0][0] for members in joined.values()])
    comparisons = []
    for members in joined.values():
        names, first = members[0]
        own_runs = [run for _, version in members for run in version.runs]
        is_whole = _edited_parts(own_runs) == first.edited
        comparison = Comparison(
            names,
            _groups(own_runs, options),
            chosen(options.targets, names),
            edited=[] if is_whole else first.edited,
        )
        comparisons.append(comparison)
    options.check_names(
        environments={name for names in named for name in names},
        groups={name for c in comparisons for group in c.groups for name in group.names},
    )
    return sorted(comparisons, key=lambda c: (options.rank(c.names), c.label))


def _groups(runs: list[LoadedRun], options: Options) -> list[Group]:
    variants = _sorted_into(runs, lambda run: run.variant)
    named = name_all([_described_algorithm(seeds[0]) for seeds in variants], options.labels)
    refuse_shared_labels(named)
    worst_of_all = _worst_return(runs)
    worst_learned = _worst_return([run for run in runs if not is_scripted(run)])
    groups = []
    for names, seeds in zip(named, variants, strict=True):
        of_all = is_scripted(seeds[0]) or math.isnan(worst_learned)
        ordered = sorted(seeds, key=lambda run: run.config["seed"])
        groups.append(Group(names, ordered, worst_of_all if of_all else worst_learned))

    def place(group: Group) -> tuple[int, float, int, str]:
        score = np.nan_to_num(group.estimate.value, nan=-np.inf)
        return options.rank(group.names), -score, len(group.failed), group.label

    return sorted(groups, key=place)


def _worst_return(runs: list[LoadedRun]) -> float:
    """Return the lowest of all test returns and first validations, or NaN if there is none."""
    returns = [run.rank for run in runs] + [run.first_validation for run in runs]
    return min(filter(math.isfinite, returns), default=math.nan)


def _described_algorithm(run: LoadedRun) -> Described:
    code = short_digest(run.record["code"])
    return Described(run.algorithm, run.config | {"code": code})


def _edited_parts(runs: list[LoadedRun]) -> list[str]:
    """Return the modules, objects and files of the environment that differ among the runs."""
    codes = [run.env_code for run in runs]
    parts = sorted({part for code in codes for part in code})
    return [part for part in parts if len({code.get(part) for code in codes}) > 1]


def _task_settings(run: LoadedRun) -> Config:
    keys = sorted(key for key in run.config if key.startswith(TASK_KEYS))
    return {key: run.config[key] for key in keys}


def _task_key(run: LoadedRun) -> str:
    return repr([run.config["env.name"], _task_settings(run)])


def _sorted_into(
    runs: Iterable[LoadedRun], key: Callable[[LoadedRun], str]
) -> list[list[LoadedRun]]:
    parts = defaultdict(list)
    for run in runs:
        parts[key(run)].append(run)
    return [parts[name] for name in sorted(parts)]
