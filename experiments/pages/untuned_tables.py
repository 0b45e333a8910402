"""The tables of docs/results.md on `experiment=untuned`."""

import statistics
from collections.abc import Iterable

from experiments import tables
from experiments.pages.markup import markdown, number
from experiments.scores import studies
from experiments.scores.yardsticks import YARDSTICKS

ALGOS = ("ppo", "dqn", "sac", "xqc", "cma", "openes")

Returns = dict[tuple[str, str], list[float]]  # by task and algorithm, with one for each seed


def stored_returns() -> Returns:
    """Return the test returns of the study's runs."""
    returns: Returns = {}
    for member, row in sorted(studies.stored("untuned").items()):
        returns.setdefault((member.env, member.algo), []).append(float(row["return_mean"]))
    return returns


def score(returns: Returns, env: str, algo: str) -> float:
    """Return a pair's mean score over its seeds."""
    return statistics.mean(map(YARDSTICKS[env].score, returns[env, algo]))


def mean_row(returns: Returns, label: str, envs: list[str]) -> list[str]:
    """Return each algorithm's mean score over those of these tasks that it can take."""
    cells = [label]
    for algo in ALGOS:
        scores = [score(returns, env, algo) for env in envs if (env, algo) in returns]
        cells.append(f"**{statistics.mean(scores):.2f}**" if scores else "")
    return cells


def task_rows(returns: Returns, envs: list[str]) -> Iterable[list[str]]:
    """Yield each task's scores, with the return of every seed."""
    for env in envs:
        cells = [f"`{env}`"]
        for algo in ALGOS:
            seeds = "; ".join(map(number, returns.get((env, algo), [])))
            cells.append(seeds and f"**{score(returns, env, algo):.2f}** ({seeds})")
        if any(cells[1:]):
            yield cells


def peer_rows() -> Iterable[list[str]]:
    """Yield Stable-Baselines3's score beside ours, for each run that both have made."""
    stored = studies.stored("untuned")
    for theirs in tables.read("sb3_defaults"):
        env, algo = theirs["env"], theirs["algo"]
        if ours := stored.get(studies.Member(env, algo, int(theirs["seed"]))):
            cells = [f"`{env}`", f"`{algo}`"]
            for row in (ours, theirs):
                test = float(row["return_mean"])
                cells.append(f"**{YARDSTICKS[env].score(test):.2f}** ({number(test)})")
            yield cells


def render() -> dict[str, str]:
    """Return the tables, by the names that the template has for them."""
    returns = stored_returns()
    unseen = [env for env, yardstick in YARDSTICKS.items() if yardstick.unseen]
    tuned = [env for env in YARDSTICKS if env not in unseen]
    groups = {"All": tuned + unseen, "Tuned on": tuned, "Unseen": unseen}
    means = [mean_row(returns, label, envs) for label, envs in groups.items() if returns]
    algos = ", ".join(f"`{algo}`" for algo in ALGOS)
    scales = ([f"`{env}`", own.random, own.best, own.source] for env, own in YARDSTICKS.items())
    return {
        "untuned_means": markdown(f"Tasks, {algos}", means),
        "untuned_tuned": markdown(f"Task, {algos}", task_rows(returns, tuned)),
        "untuned_unseen": markdown(f"Task, {algos}", task_rows(returns, unseen)),
        "untuned_sb3": markdown("Task, Algorithm, rlbench, Stable-Baselines3", peer_rows()),
        "untuned_scales": markdown("Task, 0, 1, Where 1 comes from", scales),
    }
