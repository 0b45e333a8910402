"""Write docs/comparison.md and its figures from the studies' tables."""

import statistics
from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from experiments.pages.markup import DOCS, cpus, fill, markdown, number
from experiments.scores import studies
from rlbench.analysis.statistics import (
    Curve,
    common_curve,
    iqm_interval,
    probability_of_improvement,
    time_to_target,
)
from rlbench.loggers.progress import count, duration

COSTS = ("steps", "seconds")
COLOURS = {"cma": "C0", "openes": "C1", "neat": "C2", "random": "C7"}
COLOURS |= {"d4pg": "C3", "sac": "C4", "ppo": "C5", "ars": "C0"}
# The part of each study that the page shows.
STUDIES = {"mujoco": (), "baselines": ("env=pendulum,lander", "seed=0,1,2")}
# The validation returns that count as learned.
MARKS = {"pendulum": -200, "lander": 200}
MARKS |= {"swimmer": 250, "halfcheetah": 3500, "hopper": 2500, "walker2d": 2500, "ant": 2000}
LOWEST = {"pendulum": -1300, "lander": -200}  # of the returns that a figure shows
HEADER = (
    "Algorithm, Test IQM (95% interval), Seeds from 0, Steps, Time, "
    "Seeds that passed, Steps to pass: median (range), Seconds to pass: median (range)"
)
Run = dict[str, str]
Groups = dict[str, list[Run]]  # by algorithm


def groups_of(study: str, env: str) -> Groups:
    """Return the runs of a study on one task, all of which its table must have."""
    stored = studies.stored(study)
    groups: Groups = {}
    for member in studies.members(study, *STUDIES[study]):
        if member.env == env:
            groups.setdefault(member.algo, []).append(stored[member])
    return groups


def tasks_of(study: str) -> list[str]:
    """Return the tasks of a study, in the order of the page."""
    planned = {member.env for member in studies.members(study, *STUDIES[study])}
    return [env for env in MARKS if env in planned]


def curve(run: Run, cost: str) -> Curve:
    """Return a run's best validation so far, until its end."""
    costs = np.array(run[f"rose_at_{cost}"].split(), float)
    returns = np.array(run["rose_to"].split(), float)
    return Curve(np.append(costs, float(run[cost])), np.append(returns, returns[-1]))


def costs_to_pass(runs: list[Run], cost: str, env: str) -> np.ndarray:
    return np.array([time_to_target(*curve(run, cost), MARKS[env]) for run in runs])


def scores_of(runs: list[Run]) -> np.ndarray:
    return np.array([float(run["return_mean"]) for run in runs])


def spread(costs: np.ndarray) -> str:
    """Return the median and the range, where a run that never passed counts as the slowest."""
    median, low, high = (
        "never" if np.isinf(cost) else count(cost) if cost >= 100 else f"{cost:.1f}"
        for cost in (statistics.median(costs), min(costs), max(costs))
    )
    return median if low == "never" else f"**{median}** ({low} to {high})"


def rows(groups: Groups, env: str) -> Iterable[list[str]]:
    for algo, runs in groups.items():
        score, low, high = map(number, iqm_interval(scores_of(runs)))
        steps, seconds = (statistics.median(float(run[cost]) for run in runs) for cost in COSTS)
        passed = np.isfinite(costs_to_pass(runs, "steps", env))
        yield [
            f"`{algo}`",
            f"**{score}**" + f" ({low} to {high})" * (len(runs) > 1),
            ", ".join(f"{score:.0f}" for score in scores_of(runs)),
            count(steps),
            duration(seconds),
            f"{passed.sum()} of {len(runs)}",
            *(spread(costs_to_pass(runs, cost, env)) for cost in COSTS),
        ]


def winner(merits: dict[str, np.ndarray]) -> str:
    """Name the best by the median, with the chance that it beats the runner-up in a run."""
    first, second, *_ = sorted(merits, key=lambda algo: -statistics.median(merits[algo]))
    if np.isinf(statistics.median(merits[second])):
        return f"`{first}` alone passes" if np.isfinite(statistics.median(merits[first])) else ""
    ranked = [np.nan_to_num(merits[algo]) for algo in (first, second)]
    chance, low, high = probability_of_improvement(*ranked)
    return f"`{first}` over `{second}`: {chance:.2f} ({low:.2f} to {high:.2f})"


def winners(groups: Groups, env: str) -> list[str]:
    """Return a task's row of winners: by steps, by seconds and by the test."""
    cells = [f"`{env}`"]
    for cost in COSTS:
        cells.append(
            winner({algo: -costs_to_pass(runs, cost, env) for algo, runs in groups.items()})
        )
    cells.append(winner({algo: scores_of(runs) for algo, runs in groups.items()}))
    return cells


def describe(study: str) -> dict[str, object]:
    """Return what the page says of a study."""
    parts = []
    verdicts = []
    for env in tasks_of(study):
        groups = groups_of(study, env)
        runs = [run for group in groups.values() for run in group]
        table = markdown(HEADER, rows(groups, env))
        parts.append({"env": env, "mark": MARKS[env], "cpus": cpus(runs), "table": table})
        verdicts.append(winners(groups, env))
    header = "Task, Fewest steps to pass, Fewest seconds to pass, Best test"
    return {"name": study, "parts": parts, "winners": markdown(header, verdicts)}


def draw(study: str, env: str) -> None:
    """Write the figure of a study on one task."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, cost in zip(figure.subplots(1, 2, sharey=True), COSTS, strict=True):
        for algo, runs in groups_of(study, env).items():
            x, (y, low, high) = common_curve([curve(run, cost) for run in runs])
            axes.step(x, y, where="post", color=COLOURS[algo], label=algo)
            axes.fill_between(x, low, high, step="post", color=COLOURS[algo], alpha=0.2, lw=0)
        axes.axhline(MARKS[env], color="black", linestyle=":", linewidth=0.8)
        axes.set(xscale="log", xlabel=cost.capitalize())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if cost == "seconds" else (1,)))
        labels = "{x:g}" if cost == "seconds" else EngFormatter(sep="")
        axes.xaxis.set(major_formatter=labels, minor_formatter=NullFormatter())
    figure.axes[0].set_ylabel(f"Best validation on {env}")
    figure.axes[0].set_ylim(bottom=LOWEST.get(env, 0))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(DOCS / "comparison" / f"{study}-{env}.png", dpi=100)


def render() -> str:
    """Return the page."""
    return fill("comparison.md", describe=describe)


if __name__ == "__main__":
    (DOCS / "comparison").mkdir(exist_ok=True)
    for name in STUDIES:
        for task in tasks_of(name):
            draw(name, task)
    (DOCS / "comparison.md").write_text(render())
