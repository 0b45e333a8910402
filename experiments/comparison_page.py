"""Write docs/comparison.md from experiments/results/studies.csv."""

import itertools
import statistics
from collections.abc import Iterable

import jinja2
import numpy as np

from experiments import tables
from experiments.results_page import CPU_MARKS, HERE, markdown, number
from experiments.studies import MARKS
from rlbench.analysis.statistics import iqm_interval
from rlbench.loggers.progress import count, duration

HEADER = (
    "Algorithm, Test IQM (95% interval), Seeds from 0, Steps, Time, "
    "Seeds that passed, Steps to pass, Seconds to pass"
)
Row = dict[str, str]


def cost_to_pass(runs: list[Row], column: str) -> str:
    """The median and the range, where a run that never passed counts as the slowest."""
    costs = sorted(float(run[column] or "inf") for run in runs)
    median, low, high = (
        "never" if np.isinf(cost) else count(cost) if cost >= 100 else f"{cost:.1f}"
        for cost in (statistics.median(costs), costs[0], costs[-1])
    )
    return median if low == "never" else f"**{median}** ({low} to {high})"


def rows(table: list[Row]) -> Iterable[list[str]]:
    for algo, group in itertools.groupby(table, lambda run: run["algo"]):
        runs = list(group)
        scores = np.array([float(run["return_mean"]) for run in runs])
        steps, seconds = (
            statistics.median(float(run[column]) for run in runs) for column in ("steps", "seconds")
        )
        yield [
            f"`{algo}`",
            "**{}** ({} to {})".format(*map(number, iqm_interval(scores))),
            ", ".join(f"{score:.0f}" for score in scores),
            count(steps),
            duration(seconds) + CPU_MARKS.get(runs[0]["cpu"], ""),
            f"{sum(bool(run['steps_to_pass']) for run in runs)} of {len(runs)}",
            cost_to_pass(runs, "steps_to_pass"),
            cost_to_pass(runs, "seconds_to_pass"),
        ]


def parts(study: str) -> Iterable[dict[str, object]]:
    for env, mark in MARKS.items():
        runs = [run for run in tables.read("studies") if (run["study"], run["env"]) == (study, env)]
        spent = duration(sum(float(run["seconds"]) for run in runs) / 2)
        table = runs and markdown(HEADER, rows(runs))
        yield {"env": env, "mark": mark, "table": table, "spent": spent}


def render() -> str:
    text = (HERE / "comparison_page.md").read_text()
    return jinja2.Template(text, keep_trailing_newline=True).render(parts=parts)


if __name__ == "__main__":
    (HERE.parent / "docs" / "comparison.md").write_text(render())
