"""The report's tables, and their CSV and LaTeX forms, in which users' text stays text."""

import csv
import io
import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbench.analysis import statistics
from rlbench.analysis.comparison import Comparison, brief, differing
from rlbench.analysis.runs import LoadedRun

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
}


@dataclass(frozen=True)
class Table:
    """One table of the report, for the page, CSV and LaTeX alike."""

    name: str  # of its files
    title: str
    caption: str
    header: list[str]
    rows: list[list[Any]]

    def cells(self) -> list[list[str]]:
        return [[show(value) for value in row] for row in self.rows]

    def numeric(self) -> list[bool]:
        return [isinstance(value, int | float) for value in (self.rows or [self.header])[0]]

    def as_csv(self) -> str:
        file = io.StringIO()
        csv.writer(file, lineterminator="\n").writerows(
            [_for_spreadsheets(value) for value in row] for row in (self.header, *self.rows)
        )
        return file.getvalue()

    def as_latex(self) -> str:
        def line(cells: list[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

        columns = "".join("r" if numeric else "l" for numeric in self.numeric())
        top = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(self.header), r"\midrule"]
        lines = [r"% Needs \usepackage{booktabs}", *top, *map(line, self.cells())]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def show(value: Any) -> str:
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else "never"
    return f"{value:,.{0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2}f}"


def _for_spreadsheets(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a quote before it."""
    if isinstance(value, float) and math.isnan(value):
        return ""
    risky = isinstance(value, str) and re.match(r"\s*[=+@]|\s*-(?![\d.e-]*$)|[\t\r]", value)
    return f"'{value}" if risky else value


def make_tables(comparisons: list[Comparison], runs: list[LoadedRun]) -> list[Table]:
    return [
        _scores(comparisons),
        _improvement(comparisons),
        _time_to_target(comparisons),
        _settings(comparisons),
        _unfinished(runs),
    ]


def _scores(comparisons: list[Comparison]) -> Table:
    rows = [
        [
            c.label,
            g.label,
            g.counts,
            *map(float, g.estimate),
            _median(g, "steps"),
            _median(g, "seconds"),
        ]
        for c in comparisons
        for g in c.groups
    ]
    header = ["environment", "algorithm", "finished", "IQM", "low", "high", "steps", "seconds"]
    caption = (
        "The interquartile mean (IQM) of the test return over seeds, its 95% bootstrap interval, "
        "and the median cost of training."
    )
    return Table("scores", "Scores and costs", caption, header, rows)


def _median(group: Any, name: str) -> float:
    return (
        float(np.median([run.record[name] for run in group.scored])) if group.scored else math.nan
    )


def _improvement(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for x, y in itertools.combinations(comparison.drawn, 2):
            chance = statistics.probability_of_improvement(x.scores, y.scores)
            rows.append(
                [comparison.label, x.label, x.counts, y.label, y.counts, *map(float, chance)]
            )
    header = ["environment", "X", "X finished", "Y", "Y finished", "P(X > Y)", "low", "high"]
    caption = "The chance that a run of X outscores a run of Y, with its 95% bootstrap interval."
    return Table("improvement", "Probability of improvement", caption, header, rows)


def _time_to_target(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        for group in filter(lambda group: group.scored, comparison.groups):
            curves, target = [run.validations.T for run in group.scored], comparison.target
            times = np.array(
                [[statistics.time_to_target(x, y, target) for x in xs] for *xs, y in curves]
            )
            reached = int(np.isfinite(times[:, 0]).sum())
            medians = map(float, np.median(times, axis=0))
            rows.append([comparison.label, group.label, group.counts, target, reached, *medians])
    header = ["environment", "algorithm", "finished", "target", "reached it", "steps", "seconds"]
    caption = (
        "The median over finished runs of the cost until a validation first reached the target; "
        "'never' if half of them did not."
    )
    return Table("time_to_target", "Time to target", caption, header, rows)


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
            rows.append([comparison.label, group.label, group.counts, own])
    header = ["environment", "algorithm", "finished", "settings"]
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
