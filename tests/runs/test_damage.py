"""Damaged folders, lost terminals, and runs that are not what their budget says."""

import os
import signal
from pathlib import Path

import pytest

from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, POINT, finish, outcome, started, train, wait_for

RUN = [*POINT, "run_dir=run", "launcher=local"]
ENDLESS = [*RUN, "budget.iterations=1000000"]
DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 3),
    "zeroed": lambda path: path.write_bytes(bytes(400) + path.read_bytes()[400:]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_metrics_are_warned_of_and_cost_only_their_rows(damage, cli):
    DAMAGE[damage](RunFolder(train(*RUN).dir).metrics_file)
    assert "metrics.jsonl was damaged" in cli(*RUN)
    output = cli("resume", "run", "budget.iterations=7")
    assert output.index("metrics.jsonl was damaged") < output.index("iteration 5")
    rows, *result = outcome("run")
    whole, *expected = outcome(train(*POINT, "budget.iterations=7").dir)
    assert result == expected
    assert rows == [row for row in whole if row in rows]
    assert rows[-4:] == whole[-4:]


@pytest.mark.parametrize("damage", ["deleted", "cut"])
def test_a_lost_policy_is_rebuilt_or_named(damage, cli):
    odd = [*RUN, "budget.iterations=3"]  # whose last validation comes after the last checkpoint
    before = outcome(train(*odd).dir)
    DAMAGE[damage](RunFolder("run").policy_file)
    assert "already finished" not in cli(*odd)
    assert outcome("run") == before

    bare = [*RUN, "run_dir=bare", "checkpoint.keep_finished=false"]
    DAMAGE[damage](RunFolder(train(*bare).dir).policy_file)
    assert "policy is missing or damaged" in cli(*bare, status=2)


def test_a_folder_that_may_not_be_written_is_reported_but_not_continued(cli, monkeypatch):
    train(*RUN)
    Path("run/.lock").unlink()
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert "already finished" in cli(*RUN)
    assert "may not write" in cli("resume", "run", "budget.iterations=9", status=2)
    assert "may not write" in cli(*RUN, "fresh=true", status=2)
    assert not Path("run/.lock").exists()


def on_hangup(action):
    """Whatever the tests themselves were started with."""
    return lambda: signal.signal(signal.SIGHUP, action)


def test_a_hangup_saves_the_run():
    with started(*ENDLESS, preexec_fn=on_hangup(signal.SIG_DFL)) as process:
        wait_for(RunFolder("run").lines, process)
        process.send_signal(signal.SIGHUP)
        assert "Interrupted, and saved" in finish(process, 143)
    assert RunFolder("run").record()["iterations"] == len(RunFolder("run").lines())


def test_a_hangup_under_nohup_is_ignored_and_a_renamed_folder_is_named(cli):
    folder = RunFolder("run")
    with started(*ENDLESS, preexec_fn=on_hangup(signal.SIG_IGN)) as job:
        wait_for(folder.lines, job)
        job.send_signal(signal.SIGHUP)
        rows = len(folder.lines())
        wait_for(lambda: len(folder.lines()) > rows + 3, job)
        os.rename("run", "renamed")
        output = finish(job, 1)
    assert "was moved or deleted" in output
    assert "Traceback" not in output


def test_an_overshot_budget_and_cut_episodes_are_said(cli):
    pendulum = ["env=pendulum", "budget.steps=100", "launcher=local", *BRIEF]
    output = cli("algo=cma", *pendulum)
    assert "for a budget.steps of 100" in output
    assert "(episodes cut until generation 100)" in output
    cli("algo=cma", "algo.population=4", *pendulum)
    assert "unequal numbers of steps" in cli("report", "outputs")
    assert "(episodes cut to 70 steps)" in cli("algo=cma", "env.shaping.max_steps=70", *pendulum)
