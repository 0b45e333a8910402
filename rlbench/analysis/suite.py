"""Algorithms over several environments: normalised scores, their aggregates and profiles."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlbench.analysis import matched, statistics
from rlbench.analysis.comparison import MAX_DRAWN, Anchor, Comparison
from rlbench.analysis.groups import Group
from rlbench.analysis.names import some
from rlbench.analysis.numbers import compact
from rlbench.analysis.options import Options, chosen
from rlbench.analysis.runs import AXES
from rlbench.errors import InputError

# When scores are taken: at the end, or at each environment's common cost on an axis.
MOMENTS = {"final": "final", "steps": "at matched steps", "seconds": "at matched seconds"}
LOWEST_THRESHOLD = -1.0  # so that one diverged run cannot squeeze a profile into a corner
MAX_THRESHOLDS = 200


@dataclass(frozen=True)
class Task:
    """An environment, with the returns that count as 0 and as 1."""

    comparison: Comparison
    zero: Anchor
    one: Anchor
    costs: dict[str, float]  # at which scores are matched, by axis

    def group(self, label: str) -> Group:
        return next(group for group in self.comparison.groups if group.label == label)

    def normalised(self, label: str, moment: str) -> np.ndarray:
        """Return a group's normalised scores. A run with no validation yet counts as 0."""
        group = self.group(label)
        returns = group.scores
        if moment in AXES:
            returns = matched.read(group, moment, self.costs[moment]).returns
        return np.nan_to_num((returns - self.zero.value) / (self.one.value - self.zero.value))


@dataclass(frozen=True)
class Suite:
    """Algorithms, by label, that all have scores on the same environments."""

    tasks: list[Task]
    labels: list[str]

    def scores(self, label: str, moment: str) -> list[np.ndarray]:
        """Return an algorithm's normalised scores on each environment."""
        return [task.normalised(label, moment) for task in self.tasks]

    def groups(self, label: str) -> list[Group]:
        """Return an algorithm's group on each environment."""
        return [task.group(label) for task in self.tasks]

    def has_failures(self, label: str) -> bool:
        """Return whether any run of an algorithm failed by itself."""
        return any(group.failed for group in self.groups(label))

    def title(self, moment: str) -> str:
        """Return a moment's name, with its cost if that is the same on every environment."""
        costs = {compact(task.costs[moment]) for task in self.tasks if moment in AXES}
        return f"at {costs.pop()} {moment}" if len(costs) == 1 else MOMENTS[moment]

    def seeds(self, label: str) -> int:
        """Return how many seeds an algorithm has on the environment where it has fewest."""
        return min(len(group.counted) for group in self.groups(label))

    @functools.cached_property
    def aggregates(self) -> dict[tuple[str, str], statistics.Estimate]:
        """The aggregate scores, by moment and label."""
        return {
            (moment, label): statistics.aggregates(self.scores(label, moment))
            for moment, label in itertools.product(MOMENTS, self.labels)
        }

    @functools.cached_property
    def thresholds(self) -> np.ndarray:
        """Where profiles step, which is at the scores themselves."""
        cases = itertools.product(self.labels, MOMENTS)
        scores = np.concatenate([task for case in cases for task in self.scores(*case)])
        steps = np.unique(scores.clip(min=LOWEST_THRESHOLD))
        if len(steps) > MAX_THRESHOLDS:
            steps = np.linspace(steps[0], steps[-1], MAX_THRESHOLDS)
        return np.union1d(steps, [min(steps[0], 0) - 0.05, 0, 1, max(steps[-1], 1) + 0.05])

    @functools.cached_property
    def profiles(self) -> dict[tuple[str, str], statistics.Estimate]:
        """The performance profiles, by moment and label."""
        return {
            (moment, label): statistics.profile(self.scores(label, moment), self.thresholds)
            for moment, label in itertools.product(MOMENTS, self.labels)
        }


def assemble(
    comparisons: list[Comparison], options: Options, random_return: Callable[[Comparison], Anchor]
) -> tuple[Suite | None, list[str]]:
    """Return the suite, if an algorithm has scores on two environments, and cautions about it."""
    tasks = []
    cautions = []
    shared, labels = _largest_block(comparisons)
    for comparison in shared:
        if given := chosen(options.normalise, comparison.names):
            zero, one = (Anchor(value, "given") for value in given)
        else:
            zero = random_return(comparison)
            one = comparison.target
        if one.value > zero.value:
            costs = {axis: matched.common_cost(comparison, axis, options) for axis in AXES}
            tasks.append(Task(comparison, zero, one, costs))
        else:
            cautions.append(
                f"{comparison.label} is left out, since its target ({one.value:.7g}) is not above "
                f"its zero ({zero.value:.7g}). Give both with --normalise."
            )
    if len(tasks) < 2:
        if options.normalise:
            raise InputError(
                "normalise: is for aggregates, which need an algorithm with scores on two "
                f"environments. {' '.join(cautions) or 'This report has none.'}"
            )
        return None, cautions

    def place(label: str) -> tuple[int, float, str]:
        iqm = statistics.aggregates([task.normalised(label, "final") for task in tasks]).value[0]
        return min(options.rank(task.group(label).names) for task in tasks), -iqm, label

    left_out = [each.label for each in comparisons if each.scored and each not in shared]
    left_out += sorted({group.label for c in shared for group in c.scored} - labels)
    if left_out:
        cautions.append(
            f"Every algorithm needs scores on every environment, which leaves out {some(left_out)}."
        )
    ordered = sorted(labels, key=place)
    surplus = [label for label in ordered if not tasks[0].group(label).is_baseline][MAX_DRAWN:]
    if surplus:
        cautions.append(f"Only the first {MAX_DRAWN} algorithms are shown.")
    return Suite(tasks, [label for label in ordered if label not in surplus]), cautions


def _largest_block(comparisons: list[Comparison]) -> tuple[list[Comparison], set[str]]:
    """Return two or more environments and the algorithms scored on all, with the most pairs."""
    covered: dict[str, frozenset[int]] = defaultdict(frozenset)
    for index, comparison in enumerate(comparisons):
        for group in comparison.scored:
            covered[group.label] |= {index}
    kinds = itertools.combinations_with_replacement(dict.fromkeys(covered.values()), 2)
    blocks = []
    for indices in dict.fromkeys(first & second for first, second in kinds):
        if len(indices) > 1:
            environments = [comparisons[index] for index in sorted(indices)]
            labels = {label for label, own in covered.items() if indices <= own}
            blocks.append((environments, labels))

    learners = {group.label for comparison in comparisons for group in comparison.learners}

    def merit(block: tuple[list[Comparison], set[str]]) -> tuple[bool, int, int, int]:
        environments, labels = block
        count = len(labels & learners)  # A baseline joins a block, and does not choose it.
        # One algorithm alone compares with nothing, on however many environments it ran.
        return count > 1, len(environments) * count, count, len(environments) * len(labels)

    return max(blocks, key=merit, default=([], set()))
