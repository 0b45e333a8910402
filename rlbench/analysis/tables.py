"""The report's tables of scores."""

import itertools
import math

import numpy as np

from rlbench.analysis import matched, statistics
from rlbench.analysis.comparison import Comparison
from rlbench.analysis.groups import Group, is_scripted
from rlbench.analysis.matched import Reading
from rlbench.analysis.numbers import compact
from rlbench.analysis.options import Options
from rlbench.analysis.runs import AXES, LoadedRun
from rlbench.analysis.statistics import Estimate
from rlbench.analysis.suite import MOMENTS, Suite
from rlbench.analysis.table import Interval, Return, Steps, Table, Value

LEAD = ("environment", "algorithm", "finished")
MESSAGES = {  # by column: where run.json has it
    "intact": ("channel", "intact"),
    "muted": ("channel", "muted"),
    "shuffled": ("channel", "shuffled"),
    "of observation": ("messages", "signalling_observation"),
    "of action": ("messages", "signalling_action"),
    "listening": ("messages", "listening"),
}


def score_tables(
    comparisons: list[Comparison], suite: Suite | None, options: Options
) -> list[Table]:
    """Return the tables of scores, in the order of the page."""
    tables = []
    if suite:
        tables += [_aggregates(suite), _normalisation(suite), _improvement_over_tasks(suite)]
    tables += [_scores(comparisons), _matched(comparisons, options)]
    tables += [_ladder(comparisons, axis) for axis in AXES]
    tables += [_improvement(comparisons), _time_to_target(comparisons), _messages(comparisons)]
    return tables


def lead(comparison: Comparison, group: Group) -> list[Value]:
    """Return the cells with which a group's row begins, under the header `LEAD`."""
    return [comparison.label, group.label, group.counts]


def _interval(estimate: Estimate, seeds: int, with_failures: bool) -> Interval:
    value, low, high = map(float, estimate)
    return Interval(value, low, high, seeds, with_failures)


def _final(group: Group) -> Interval:
    return _interval(group.estimate, len(group.counted), bool(group.failed))


def _at_cost(reading: Reading) -> Interval:
    estimate = statistics.iqm_interval(reading.returns)
    return _interval(estimate, len(reading.returns), bool(reading.failed))


def _chance_of_improvement(first: list[Group], second: list[Group]) -> Interval:
    """Return P(X > Y) for two algorithms, each with a group on every environment."""

    def sample(group: Group) -> np.ndarray:
        # A baseline's one score is certain. As two equal draws it adds no width to the interval.
        is_certain = group.is_baseline and len(group.counted) == 1
        return np.repeat(group.ranks, 2 if is_certain else 1)

    groups = first + second
    learners = [group for group in groups if not group.is_baseline]
    chance = statistics.improvement_over_tasks([*map(sample, first)], [*map(sample, second)])
    if not learners:
        chance = Estimate(chance.value, math.nan, math.nan)
    seeds = min(len(group.counted) for group in learners or groups)
    return _interval(chance, seeds, with_failures=any(group.failed for group in groups))


def _aggregates(suite: Suite) -> Table:
    rows: list[list[Value]] = []
    for (moment, label), estimates in suite.aggregates.items():
        seeds = suite.seeds(label)
        with_failures = suite.has_failures(label)
        cells = [
            _interval(Estimate(*parts), seeds, with_failures)
            for parts in zip(*estimates, strict=True)
        ]
        rows.append([MOMENTS[moment], label, seeds, *cells])
    caption = (
        f"Normalised scores over {len(suite.tasks)} environments, with 95% stratified bootstrap "
        "intervals. The optimality gap is the mean shortfall from 1, so less is better."
    )
    header = ["scores", "algorithm", "seeds", *statistics.AGGREGATES]
    return Table("aggregates", "Aggregates", caption, header, rows)


def _normalisation(suite: Suite) -> Table:
    rows: list[list[Value]] = []
    for task in suite.tasks:
        spread = min(task.one.value - task.zero.value, task.comparison.spread or math.inf)
        row: list[Value] = [task.comparison.label]
        row += [Return(task.zero.value, spread), task.zero.source]
        row += [Return(task.one.value, spread), task.one.source]
        row += [Steps(task.costs["steps"]), task.costs["seconds"]]
        rows.append(row)
    header = ["environment", "zero", "zero is", "one", "one is", "matched steps", "matched seconds"]
    caption = "The returns that count as 0 and as 1, and the costs at which scores are matched."
    return Table("normalisation", "Normalisation", caption, header, rows)


def _improvement_over_tasks(suite: Suite) -> Table:
    rows: list[list[Value]] = []
    for x, y in itertools.combinations(suite.labels, 2):
        chance = _chance_of_improvement(suite.groups(x), suite.groups(y))
        rows.append([x, y, chance.seeds, chance])
    caption = (
        "The chance that a run of X outscores a run of Y on an environment drawn at random, with "
        "its 95% stratified bootstrap interval."
    )
    header = ["X", "Y", "seeds", "P(X > Y)"]
    title = "Aggregate probability of improvement"
    return Table("aggregate_improvement", title, caption, header, rows)


def _scores(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for group in comparison.groups:
            costs = [Steps(group.cost("steps")), group.cost("seconds")]
            rows.append([*lead(comparison, group), _final(group), *costs])
    caption = (
        "The interquartile mean (IQM) of the test return over seeds, its 95% bootstrap interval, "
        "and the median cost of training."
    )
    return Table("scores", "Scores and costs", caption, [*LEAD, "IQM", *AXES], rows)


def _matched(comparisons: list[Comparison], options: Options) -> Table:
    rows = []
    for comparison in filter(lambda comparison: comparison.scored, comparisons):
        costs = {axis: matched.common_cost(comparison, axis, options) for axis in AXES}
        for group in comparison.scored:
            row = [*lead(comparison, group), _final(group)]
            notes = []
            for axis, cost in costs.items():
                reading = matched.read(group, axis, cost)
                row += [Steps(cost) if axis == "steps" else cost, _at_cost(reading)]
                if reading.untrained:
                    notes.append(f"{reading.untrained} untrained at {compact(cost)} {axis}")
                if reading.ended:
                    notes.append(f"ended before {compact(cost)} {axis}")
            if group.is_baseline:
                notes.append("scripted, so it has its test return at every cost")
            rows.append([*row, "; ".join(notes)])
    header = [*LEAD, "final", "steps", "at steps", "seconds", "at seconds", "note"]
    caption = (
        "The IQM of the test return, beside that of the last validation by a cost that is the same "
        "for all. An untrained run had no validation yet but that at step 0."
    )
    return Table("matched", "Scores at matched costs", caption, header, rows, stacked=True)


def _ladder(comparisons: list[Comparison], axis: str) -> Table:
    def rung(group: Group, cost: float) -> Interval:
        reading = matched.read(group, axis, cost)
        if reading.is_measured:
            return _at_cost(reading)
        absent = "ended" if reading.ended else ""
        return Interval(math.nan, math.nan, math.nan, seeds=0, absent=absent)

    costs = matched.ladder(comparisons, axis)
    rows = []
    for comparison in comparisons if costs else []:
        for group in comparison.scored:
            rungs = [rung(group, cost) for cost in costs]
            rows.append([*lead(comparison, group), *rungs, _final(group)])
    names = [compact(cost) if axis == "steps" else f"{cost:,.0f} s" for cost in costs]
    caption = (
        f"The IQM of the last validation by so many {axis}, and of the final test. A cell is "
        "empty if most runs had not yet been validated."
    )
    header = [*LEAD, *names, "final"]
    return Table(f"by_{axis}", f"Scores by {axis}", caption, header, rows, stacked=True)


def _improvement(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for x, y in itertools.combinations(comparison.drawn, 2):
            chance = _chance_of_improvement([x], [y])
            rows.append([*lead(comparison, x), y.label, y.counts, chance])
    header = ["environment", "X", "X finished", "Y", "Y finished", "P(X > Y)"]
    caption = "The chance that a run of X outscores a run of Y, with its 95% bootstrap interval."
    return Table("improvement", "Probability of improvement", caption, header, rows)


def _time_to_target(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for group in comparison.scored:
            target = comparison.target
            steps = [_cost_to_reach(run, "steps", target.value) for run in group.counted]
            seconds = [_cost_to_reach(run, "seconds", target.value) for run in group.counted]
            row = lead(comparison, group)
            row += [Return(target.value, comparison.spread), target.source]
            row.append(sum(map(math.isfinite, steps)))
            row += [Steps(np.median(steps)), float(np.median(seconds))]
            rows.append(row)
    header = [*LEAD, "target", "target is", "reached it", "steps", "seconds"]
    caption = (
        "The median over runs of the cost until a validation first reached the target; 'never' if "
        "half of them did not. A run that failed never did."
    )
    return Table("time_to_target", "Time to target", caption, header, rows)


def _cost_to_reach(run: LoadedRun, axis: str, target: float) -> float:
    if run.failed:
        return math.inf
    if is_scripted(run):
        return 0.0 if run.rank >= target else math.inf
    return statistics.time_to_target(run.validated_at[axis], run.validations, target)


def _messages(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for group in comparison.scored:
            records = [run.record for run in group.finished if "messages" in run.record]
            if not records:
                continue
            row = lead(comparison, group)
            for part, key in MESSAGES.values():
                is_return = part == "channel"
                values = [record[part][key] for record in records]
                values += [group.worst if is_return else 0.0] * len(group.failed)
                median = float(np.median(np.array(values, dtype=float)))
                row.append(Return(median, comparison.spread) if is_return else median)
            rows.append(row)
    caption = (
        "Medians over seeds. The test return with the channel intact, muted and shuffled; then in "
        "bits, what a message tells of its sender's observation and action (signalling), and how "
        "much of a forced message shows in a receiver's action (listening)."
    )
    return Table("messages", "Messages", caption, [*LEAD, *MESSAGES], rows)
