"""What the report's tables hold."""

import itertools
from typing import Any

import numpy as np

from rlbench.analysis import matched, statistics
from rlbench.analysis.comparison import Comparison, Group, brief, differing
from rlbench.analysis.options import Options
from rlbench.analysis.runs import AXES, LoadedRun
from rlbench.analysis.suite import MOMENTS, Suite
from rlbench.analysis.table import Interval, Steps, Table, compact

LEAD = ("environment", "algorithm", "finished")
MESSAGES = {  # by column: where run.json has it
    **{name: ("channel", name) for name in ("intact", "muted", "shuffled")},
    **{f"of {name}": ("messages", f"signalling_{name}") for name in ("observation", "action")},
    "listening": ("messages", "listening"),
}


def make_tables(
    comparisons: list[Comparison], suite: Suite | None, options: Options
) -> list[Table]:
    over_tasks = (_aggregates, _normalisation, _improvement_over_tasks)
    return [
        *(make(suite) for make in over_tasks if suite),
        _scores(comparisons),
        _matched(comparisons, options),
        *(_ladder(comparisons, axis) for axis in AXES),
        _improvement(comparisons),
        _time_to_target(comparisons),
        _messages(comparisons),
        _settings(comparisons),
        _unfinished([run for c in comparisons for group in c.groups for run in group.runs]),
    ]


def _lead(comparison: Comparison, group: Group) -> list[Any]:
    return [comparison.label, group.label, group.counts]


def _interval(estimate: Any, seeds: int, absent: str = "n/a") -> Interval:
    value, low, high = map(float, estimate)
    return Interval(value, low, high, seeds, absent)


def _final(group: Group) -> Interval:
    return _interval(group.estimate, len(group.scored))


def _iqm(returns: np.ndarray) -> Interval:
    return _interval(statistics.iqm_interval(returns), len(returns))


def _aggregates(suite: Suite) -> Table:
    rows = []
    for (moment, label), estimates in suite.aggregates.items():
        seeds = suite.seeds(label)
        cells = [_interval(estimate, seeds) for estimate in zip(*estimates, strict=True)]
        rows.append([MOMENTS[moment], label, seeds, *cells])
    caption = (
        f"Normalised scores over {len(suite.tasks)} environments, with 95% stratified bootstrap "
        "intervals. The optimality gap is the mean shortfall from 1, so less is better."
    )
    header = ["scores", "algorithm", "seeds", *statistics.AGGREGATES]
    return Table("aggregates", "Aggregates", caption, header, rows)


def _normalisation(suite: Suite) -> Table:
    rows = [
        [t.comparison.label, *t.zero, *t.one, Steps(t.costs["steps"]), t.costs["seconds"]]
        for t in suite.tasks
    ]
    header = ["environment", "zero", "zero is", "one", "one is", "matched steps", "matched seconds"]
    caption = "The returns that count as 0 and as 1, and the costs at which scores are matched."
    return Table("normalisation", "Normalisation", caption, header, rows)


def _improvement_over_tasks(suite: Suite) -> Table:
    rows = []
    for x, y in itertools.combinations(suite.labels, 2):
        scores = suite.scores(x, "final"), suite.scores(y, "final")
        seeds = min(suite.seeds(x), suite.seeds(y))
        rows.append([x, y, seeds, _interval(statistics.improvement_over_tasks(*scores), seeds)])
    caption = (
        "The chance that a run of X outscores a run of Y on an environment drawn at random, with "
        "its 95% stratified bootstrap interval."
    )
    title, header = "Aggregate probability of improvement", ["X", "Y", "seeds", "P(X > Y)"]
    return Table("aggregate_improvement", title, caption, header, rows)


def _scores(comparisons: list[Comparison]) -> Table:
    rows = [
        [*_lead(c, g), _final(g), Steps(g.cost("steps")), g.cost("seconds")]
        for c in comparisons
        for g in c.groups
    ]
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
            cells, notes = [], []
            for axis, cost in costs.items():
                reading = matched.read(group, axis, cost)
                cells += [Steps(cost) if axis == "steps" else cost, _iqm(reading.returns)]
                if reading.untrained:
                    notes.append(f"{reading.untrained} untrained at {compact(cost)} {axis}")
                if reading.ended:
                    notes.append(f"ended before {compact(cost)} {axis}")
            rows.append([*_lead(comparison, group), _final(group), *cells, "; ".join(notes)])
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
            return _iqm(reading.returns)
        return _interval([np.nan] * 3, 0, absent="ended" if reading.ended else "")

    costs = matched.ladder(comparisons, axis)
    rows = [
        [*_lead(c, g), *(rung(g, cost) for cost in costs), _final(g)]
        for c in comparisons
        for g in c.scored
        if costs
    ]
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
            chance = statistics.probability_of_improvement(x.scores, y.scores)
            cell = _interval(chance, min(len(x.scored), len(y.scored)))
            rows.append([*_lead(comparison, x), y.label, y.counts, cell])
    header = ["environment", "X", "X finished", "Y", "Y finished", "P(X > Y)"]
    caption = "The chance that a run of X outscores a run of Y, with its 95% bootstrap interval."
    return Table("improvement", "Probability of improvement", caption, header, rows)


def _time_to_target(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for group in comparison.scored:
            curves, target = [run.validations.T for run in group.scored], comparison.target.value
            times = np.array(
                [[statistics.time_to_target(x, y, target) for x in xs] for *xs, y in curves]
            )
            reached = int(np.isfinite(times[:, 0]).sum())
            steps, seconds = map(float, np.median(times, axis=0))
            rows.append([*_lead(comparison, group), target, reached, Steps(steps), seconds])
    header = [*LEAD, "target", "reached it", "steps", "seconds"]
    caption = (
        "The median over finished runs of the cost until a validation first reached the target; "
        "'never' if half of them did not."
    )
    return Table("time_to_target", "Time to target", caption, header, rows)


def _messages(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for group in comparison.scored:
            if records := [run.record for run in group.scored if "messages" in run.record]:
                figures = [[r[part][key] for part, key in MESSAGES.values()] for r in records]
                medians = np.median(np.array(figures, dtype=float), axis=0)
                rows.append([*_lead(comparison, group), *medians.tolist()])
    caption = (
        "Medians over seeds. The test return with the channel intact, muted and shuffled; then in "
        "bits, what a message tells of its sender's observation and action (signalling), and how "
        "much of a forced message shows in a receiver's action (listening)."
    )
    return Table("messages", "Messages", caption, [*LEAD, *MESSAGES], rows)


def _settings(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        configs = [group.config for group in comparison.groups]
        # A key that only one algorithm has is no choice that someone made differently.
        keys = [
            key
            for key in differing(configs)
            if key not in ("algo.name", "algo.family")
            and len({repr(config[key]) for config in configs if key in config}) > 1
        ]
        for group in comparison.groups if keys else []:
            own = "  ".join(
                f"{key}={brief(group.config[key])}"
                for key in keys
                if group.config.get(key) is not None
            )
            rows.append([*_lead(comparison, group), own])
    header = [*LEAD, "settings"]
    caption = (
        "The settings on which the groups of an environment disagree. Unset ones are left out."
    )
    return Table("settings", "Settings that differ", caption, header, rows)


def _unfinished(runs: list[LoadedRun]) -> Table:
    rows = [
        [
            str(run.path),
            "no valid score" if run.status == "finished" else run.status,
            run.record["steps"],
            str(run.record.get("error") or "").rpartition("\n")[2][:200],
        ]
        for run in runs
        if run.score is None
    ]
    caption = "These count as started, and enter no score or curve."
    return Table(
        "unfinished",
        "Failed and unfinished runs",
        caption,
        ["run", "status", "steps", "error"],
        rows,
    )
