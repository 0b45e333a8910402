"""What a comparison must not get wrong: failures, edited tasks, thresholds and digits."""

import importlib
import sys
from pathlib import Path

import hypothesis
import hypothesis.strategies as st
import pytest

import rlbench
from rlbench.analysis.latex import as_latex
from rlbench.analysis.table import Interval, Table
from rlbench.errors import DivergedError, InputError, RunError
from rlbench.launchers.launcher import TaskError, WorkerLostError
from rlbench.runs.failure import has_outside_cause
from rlbench.runs.folder import RunFolder
from tests.forged import table
from tests.helpers import POINT, train

CURVE = [(100, 1, -1), (200, 2, 0)]
DIVERGED = {"status": "failed", "result": None, "error": "Learning diverged.", "steps": 0}


def change(run, **entries):
    folder = RunFolder(f"runs/{run}")
    folder.write_record(folder.record() | entries)
    return folder


def diverge(run):
    """After its first validation, and before its first checkpoint."""
    folder = change(run, **DIVERGED)
    folder.end_rows_with(folder.metrics()[0])


def flags(findings):
    return " ".join(text for _, text in findings.flags)


def test_seeds_that_diverge_count_as_the_worst_everywhere(forge, tabulate):
    for env in "ab":
        forge.group(env, "sac", [10] * 10, CURVE, untrained=-10)
        forge.group(env, "ppo", [8] * 10, CURVE, untrained=-10)
        for seed in range(5):
            diverge(f"{env}-sac-{seed}")
    findings = tabulate(normalise=dict.fromkeys("ab", (-10, 10)), targets={"a": 8})

    assert table("scores", "algorithm", "finished", "IQM", "steps")[:2] == [
        ["ppo", "10 of 10", 8, 200],
        ["sac", "5 of 10", 0, 200],
    ]
    assert table("improvement", "P(X > Y)") == [[0.5], [0.5]]
    assert table("aggregate_improvement", "P(X > Y)") == [[0.5]]
    assert table("aggregates", "algorithm", "mean")[:4] == [["ppo", 0.9], ["sac", 0.5]] * 2
    profile = table("profiles", "scores", "algorithm", "threshold", "share above")
    assert ["final", "sac", 0, 0.5] in profile
    assert table("matched", "at steps")[:2] == [[8], [0]]
    assert table("curves_steps", "algorithm", "steps", "IQM")[5] == ["sac", 200, 0]
    assert table("time_to_target", "reached it", "steps")[1] == [5, float("inf")]
    assert table("unfinished", "counts as", "steps")[0] == ["the worst", 100]
    assert "count as the worst return here (-10.0): 5 of sac" in flags(findings)
    [scores] = [each for each in findings.tables if each.name == "scores"]
    assert r"$^\ddagger$ With runs that failed" in as_latex(scores)
    assert rlbench.load_runs("runs")["failed"].sum() == 10


def test_nan_counts_as_the_worst_and_a_lost_machine_does_not(forge, tabulate):
    forge.group("a", "sac", [5, 5, 5, 5, 5], CURVE, untrained=1)
    forge.group("a", "ppo", [1], CURVE, untrained=1)
    change("a-sac-0", result={"return_mean": None})
    change("a-sac-1", **DIVERGED, outside_cause=True)
    change("a-sac-2", status="running", result=None)
    change("a-sac-3", status="interrupted", result=None)
    invalid = {"iteration": 2, "steps": 200, "time/seconds": 2, "eval/return_mean": None}
    change("a-sac-4").end_rows_with(invalid)
    tabulate()
    assert table("scores", "algorithm", "IQM", "low")[0] == ["sac", 3, 1]
    assert table("matched", "at steps")[0] == [1]
    # A failure is below even the return that stands for it.
    assert table("improvement", "P(X > Y)") == [[0.5]]
    assert table("unfinished", "status", "counts as") == [
        ["no valid score", "the worst"],
        ["failed", "nothing"],
        ["died", "nothing"],
        ["interrupted", "nothing"],
    ]


def test_a_group_that_fails_at_once_comes_last_and_cuts_no_other_short(forge):
    forge.group("a", "dqn", [0, 0], CURVE)
    forge.group("a", "ppo", [3], CURVE)
    for seed in range(2):
        change(f"a-dqn-{seed}", **DIVERGED, seconds=0).metrics_file.unlink()
    written = rlbench.report("runs", videos=2)
    assert table("matched", "algorithm", "steps", "at steps") == [["ppo", 200, 3], ["dqn", 200, 2]]
    assert "The median run failed" in written.path.read_text(encoding="utf-8")
    [legend] = written.figures["curves_steps"].legends
    assert legend.texts[0].get_text() == "dqn, n=2, 2 failed"


@pytest.mark.parametrize(
    ("error", "outside"),
    [
        (DivergedError(), False),
        (TaskError(), False),
        (FloatingPointError(), False),
        (WorkerLostError(), True),
        (RunError(), True),
        (OSError(), True),
        (MemoryError(), True),
        (InputError(), True),
    ],
    ids=repr,
)
def test_which_errors_lie_outside_a_run(error, outside):
    assert has_outside_cause(error) == outside


def test_a_real_runs_record_says_why_it_failed(no_figures):
    def lose_the_disk(row):
        raise ConnectionError

    Path("break").touch()
    with pytest.raises(TaskError):
        train(*POINT, "env.kwargs.fault=raise", "run_dir=runs/own")
    with pytest.raises(ConnectionError):
        rlbench.train(*POINT, "launcher=local", "run_dir=runs/lost", callback=lose_the_disk)
    runs = rlbench.load_runs("runs")
    assert {Path(run.dir).name: run.failed for run in runs.itertuples()} == {
        "own": True,
        "lost": False,
    }


def edit(module, old, new):
    path = Path(f"{module}.py")
    path.write_text(path.read_text().replace(old, new))
    sys.modules.pop(module, None)
    importlib.invalidate_caches()


@pytest.mark.usefixtures("no_figures")
def test_an_edited_environment_is_another_and_an_edited_strategy_is_not(tabulate, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("search.py").write_text("from mine import Elite\n\nclass Own(Elite):\n    version = 1\n")
    own = [*POINT, "algo=es", "algo.strategy._target_=search.Own"]
    train(*own, "run_dir=runs/first")
    edit("search", "version = 1", "version = 2")
    train(*own, "run_dir=runs/second")
    sys.modules.pop("search")
    assert len(tabulate().comparisons) == 1

    edit("mine", "reward = self.bonus -", "reward = 100 -")
    train(*POINT, "algo=ars", "run_dir=runs/edited")
    findings = tabulate(targets={"Point-v0": 1000})
    names = [comparison.label for comparison in findings.comparisons]
    assert [name.partition("=")[0] for name in set(names)] == ["Point-v0 (code"] * 2
    assert not any(row["X"] == "ars" or row["Y"] == "ars" for row in table("improvement"))
    assert "another version of module mine" in flags(findings)
    assert rlbench.load_runs("runs")["env_code"].nunique() == 2

    joined = tabulate(labels=dict.fromkeys(names, "Point"))
    assert len(table("improvement")) == 3
    assert "The environment's code differs between groups." in flags(joined)


@pytest.mark.parametrize(
    ("env", "target"),
    [
        ({"id": "CartPole-v1"}, 475),
        ({"id": "CartPole-v1", "max_steps": 500}, 475),
        ({"id": "LunarLanderContinuous-v3", "kwargs": {"continuous": True}}, 200),
        ({"id": "Pendulum-v1"}, -170),
        ({"id": "Pendulum-v1", "kwargs": {"g": 2.0}}, 9),
        ({"id": "CartPole-v1", "max_steps": 50}, 9),
        ({"id": "CartPole-v1", "wrappers": ["mine:Halved"]}, 9),
        ({"id": "CartPole-v1", "tasks": [{"sutton_barto_reward": True}]}, 9),
    ],
    ids=str,
)
def test_a_published_threshold_holds_only_for_the_task_as_published(env, target, forge, tabulate):
    forge("a", 0, 10.0, record={"initial_validation": {"return_mean": 0}}, env=env)
    tabulate()
    assert table("time_to_target", "target") == [[target]]


def shown(*intervals):
    rows = [["task", Interval(*interval, seeds=5)] for interval in intervals]
    return [row[1] for row in Table("", "", "", ["environment", "IQM"], rows).texts()]


def test_numbers_have_the_digits_that_tell_them_apart():
    nan = float("nan")
    assert shown((912.34, 905.1, 920.0)) == ["912 [905, 920]"]
    assert shown((0.5, 0.2, 0.8), (1.0, 1.0, 1.0)) == ["0.50 [0.20, 0.80]", "1.00 [1.00, 1.00]"]
    assert shown((1.2e-4, 1.1e-4, 1.34e-4)) == ["0.000120 [0.000110, 0.000134]"]
    assert shown((20000.4, 20000.1, 20000.6)) == ["20,000.4 [20,000.1, 20,000.6]"]
    assert shown((20000.4, nan, nan), (20000.0, nan, nan)) == ["20,000.4", "20,000.0"]
    assert shown((2e-9, 1e-9, 3e-9)) == ["2.00e-09 [1.00e-09, 3.00e-09]"]


@hypothesis.given(st.integers(-12, 12), st.floats(-1e6, 1e6), st.floats(0.01, 100))
def test_any_interval_can_be_read_back(exponent, low, width):
    exact = [(low + share * width) * 10.0**exponent for share in (0.5, 0, 1)]
    [text] = shown(exact)
    read = [float(word.strip("[],").replace(",", "")) for word in text.split()]
    assert read == pytest.approx(exact, rel=0, abs=width * 10.0**exponent / 7)
