"""The report's table and figure of seen and unseen tasks."""

from pathlib import Path

import pytest

import rlbench
from tests.forged import table

COLUMNS = ("algorithm", "kind", "task", "return", "before adapting")


def add_run(forge, algo, seed, seen, unseen, gain=None):
    """`seen` and `unseen` are returns by a task's size."""

    def figures(value):
        before = {} if gain is None else {"return_before": value - gain}
        return {"return_mean": value, "return_std": 0.0} | before

    def of_all(by_size):
        values = list(by_size.values())
        tasks = [{"task": {"size": size}, **figures(value)} for size, value in by_size.items()]
        return figures(None if None in values else sum(values) / len(values)) | {"tasks": tasks}

    tasks = [{"size": size} for size in unseen]
    folder = forge(f"{algo}-{seed}", seed, 0, algo, algo={"name": algo}, eval={"tasks": tasks})
    record = folder.record() | {"initial_validation": {"return_mean": -50}}
    record["result"] |= of_all(seen) | {"unseen": of_all(unseen)}
    folder.write_record(record)


def test_a_report_gives_seen_unseen_and_each_task(forge, cli, monkeypatch):
    monkeypatch.setattr("rlbench.analysis.report.make_figures", lambda *_: [])
    for seed in range(2):
        add_run(forge, "plain", seed, {1: 10 + seed, 2: 20 + seed}, {"<b>$x": 2 * seed})
        add_run(forge, "meta", seed, {1: 8, 2: 8}, {"<b>$x": 6}, gain=5)
    assert "unseen" in cli("report", "runs", "--videos", "0")
    odd = 'size="<b>$x"'
    assert table("tasks", *COLUMNS) == [
        ["plain", "seen", "all", 15.5, ""],
        ["meta", "seen", "all", 8, 3],
        ["plain", "unseen", "all", 1, ""],
        ["meta", "unseen", "all", 6, 1],
        ["plain", "seen", "size=1", 10.5, ""],
        ["meta", "seen", "size=1", 8, 3],
        ["plain", "seen", "size=2", 20.5, ""],
        ["meta", "seen", "size=2", 8, 3],
        ["plain", "unseen", odd, 1, ""],
        ["meta", "unseen", odd, 6, 1],
    ]
    assert Path("runs/report/tasks.pdf").exists()
    pages = "".join(path.read_text() for path in Path("runs/report").rglob("*.html"))
    assert "<b>$x" not in pages
    assert "6.000 ± 0.000 (1.000 before adapting)" in pages
    assert sorted(rlbench.load_runs("runs").return_unseen) == [0, 2, 6, 6]


def test_failures_count_as_the_worst_and_different_unseen_tasks_are_not_pooled(forge, tabulate):
    add_run(forge, "first", 0, {1: 10}, {3: 10})
    add_run(forge, "first", 1, {1: 10}, {3: None})
    add_run(forge, "second", 0, {1: 4}, {3: -90, 4: 4})
    forge("second-1", 1, None, "second", algo={"name": "second"})
    worst = tabulate().comparisons[0].worst
    rows = {tuple(row[:3]): row[3] for row in table("tasks", *COLUMNS)}
    assert ("first", "unseen", "all") not in rows
    assert rows["first", "unseen", "size=3"] == (10 - 90) / 2
    assert rows["second", "unseen", "size=4"] == pytest.approx((4 + worst) / 2)
