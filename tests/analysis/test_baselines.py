"""A scripted policy is a line in each figure and a row in each table, and moves nothing else."""

import numpy as np
import pytest

from rlbench.analysis.report import report
from tests.forged import table

CURVE = ((1000, 1, -50), (10_000, 10, 0))
ANCHORS = {"normalise": dict.fromkeys(("north", "south"), (0, 100))}
TABLES = ("scores", "matched", "by_steps", "by_seconds", "time_to_target", "aggregates")


def add_learners(forge, environments):
    for env in environments:
        forge.group(env, "cma", [60, 70, 80, 90, 100], CURVE)
        forge.group(env, "ppo", [10, 20, 30, 40, 50], CURVE)


def add_baseline(forge, env, score, seeds=1):
    for seed in range(seeds):
        groups = {"env": {"name": env}, "algo": {"name": "rule", "family": "scripted"}}
        record = {"steps": 0, "seconds": 0.1, "initial_validation": None}
        folder = forge(f"{env}-rule-{seed}", seed, score, f"{env}-rule", record, **groups)
        folder.metrics_file.unlink()
        folder.append_row({"iteration": 1, "steps": 0, "time/seconds": 0.1, "eval/return_mean": 3})


@pytest.mark.parametrize("score", [-500, 75, 500])
def test_a_baseline_adds_a_row_to_each_table_and_changes_no_other(score, forge, tabulate):
    add_learners(forge, ["north", "south"])
    forge("failed", 9, None, "north-ppo", env={"name": "north"}, algo={"name": "ppo"})
    flags = tabulate(**ANCHORS).flags
    before = {name: table(name) for name in TABLES}
    for env in ("north", "south"):
        add_baseline(forge, env, score, seeds=2)
    assert tabulate(**ANCHORS).flags == flags
    for name in TABLES:
        rows = table(name)
        assert [row for row in rows if row["algorithm"] != "rule"] == before[name]
        assert len(rows) == len(before[name]) * 3 / 2
    assert ["rule", score, score] in table("matched", "algorithm", "at steps", "at seconds")
    assert ["rule", score, ""] in table("scores", "algorithm", "IQM", "low")
    assert ["rule", 0 if score > 0 else np.inf] in table("time_to_target", "algorithm", "steps")


def test_the_chance_of_beating_a_baseline_has_the_learners_interval(forge, tabulate):
    add_learners(forge, ["north"])
    add_baseline(forge, "north", 75)
    tabulate()
    rows = table("improvement", "X", "Y", "P(X > Y)", "low", "high")
    assert ["cma", "rule", 0.6, 0.2, 1.0] in rows


def test_a_baseline_on_some_environments_takes_none_out_of_the_aggregates(forge, tabulate):
    add_learners(forge, ["north", "south", "west"])
    for env in ("north", "south"):
        add_baseline(forge, env, 75)
    suite = tabulate(normalise=ANCHORS["normalise"] | {"west": (0, 100)}).suite
    assert (len(suite.tasks), suite.labels) == (3, ["cma", "ppo"])


def test_a_baseline_is_a_line_across_each_panel_even_alone(forge):
    add_learners(forge, ["north"])
    add_baseline(forge, "north", 75)
    add_baseline(forge, "south", 75)
    figures = report("runs", videos=0, **ANCHORS).figures
    across = {"curves_steps": ([0, 1], [75, 75]), "curves_seconds": ([0, 1], [75, 75])}
    across |= {"scores": ([75, 75], [0, 1])}
    for name, line in across.items():
        for axes in figures[name].axes:
            assert line in [tuple(map(list, own.get_data())) for own in axes.lines]
    assert figures["curves_steps"].axes[0].get_xscale() == "linear"
