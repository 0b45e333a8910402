"""`eval.tasks`: variants that only the test plays."""

import json
import sys
from pathlib import Path

import pytest

import rlbench
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.usercode import references
from tests import tiny
from tests.helpers import BRIEF, outcome, train

PAYING = """
import gymnasium, numpy as np

PLAYED = set()

class Paying(gymnasium.Env):
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, wage=1, size=1, token=""):
        self.wage = wage + len(token)
        self.observation_space = gymnasium.spaces.Box(-1, 1, (size,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        PLAYED.add((self.wage, seed))
        return np.zeros(self.observation_space.shape, "f4"), {}

    def step(self, action):
        return np.zeros(self.observation_space.shape, "f4"), self.wage, True, False, {}

def rule(observation):
    return np.zeros(1, "f4")
"""
PAID = ["env=gym", "env.entry_point=paying:Paying", *BRIEF, "budget.iterations=1"]
TASKS = ["env.tasks=[{wage:1},{wage:3}]", "eval.tasks=[{wage:10},{wage:3},{wage:20},{wage:60}]"]
SCRIPTED = ["algo=scripted", "algo.policy=paying:rule"]


@pytest.fixture(autouse=True)
def paying(project):
    Path("paying.py").write_text(PAYING)


def returns_by_wage(figures):
    return {own["task"]["wage"]: (own["return_mean"], own["episodes"]) for own in figures["tasks"]}


@pytest.mark.parametrize(
    "algo",
    [
        SCRIPTED,
        ["algo=openes", "algo.population=4"],
        ["algo=neat", "algo.population=6"],
        ["algo=ppo", "algo.actors=1", "algo.lanes=2", "algo.steps=8", "algo.batch_size=8"],
    ],
    ids=lambda algo: algo[0],
)
def test_every_family_is_scored_on_seen_and_unseen_tasks_and_on_each(algo):
    result = train(*algo, *PAID, *TASKS).result
    assert (result["return_mean"], result["episodes"]) == (2, 4)
    assert returns_by_wage(result) == {1: (1, 2), 3: (3, 2)}
    assert (result["unseen"]["return_mean"], result["unseen"]["episodes"]) == (30, 6)
    assert returns_by_wage(result["unseen"]) == {10: (10, 2), 20: (20, 2), 60: (60, 2)}
    seeds = {seed for wage, seed in sys.modules["paying"].PLAYED if wage >= 10}
    assert seeds - {None} == set(range(6))


def test_they_change_nothing_else_and_a_sweeps_trials_leave_them_unseen():
    texts = ["algo=openes", "env=pendulum", "env.max_steps=5", *BRIEF, "budget.iterations=2"]
    rows, result, policy = outcome(train(*texts).dir)
    other_rows, other, other_policy = outcome(train(*texts, "eval.tasks=[{g:2}]").dir)
    assert (rows, policy) == (other_rows, other_policy)
    assert other.pop("unseen")["return_mean"] != result["return_mean"]
    assert [own["task"] for own in other.pop("tasks")] == [{}]
    assert other == result
    assert "unseen" not in train(*texts, "eval.tasks=[{g:2}]", "eval.final=validation").result


def test_a_team_meets_them_too():
    texts = ["env=traffic", "env.max_steps=4", *tiny.PPO[1:], *BRIEF, "budget.iterations=1"]
    run = train("algo=commppo", *texts, "eval.tasks=[{progress:0.5}]")
    assert run.result["unseen"]["tasks"][0].keys() >= {"return_mean", "success_rate"}


def test_eval_plays_the_runs_or_those_that_it_is_given(cli):
    run = train(*SCRIPTED, *PAID, *TASKS)
    assert rlbench.evaluate(run, launcher="local") == run.result
    assert "unseen" not in rlbench.evaluate(run, "env.tasks=[{wage:7}]", launcher="local")
    printed = cli("eval", run.dir, "launcher=local", "eval.tasks=[{wage:50}]")
    assert "  wage=3: 3.000 ± 0.000\nUnseen tasks 50.0 ± 0.000\n  wage=50: 50.0" in printed
    assert "must be a list of kwargs" in cli("eval", run.dir, "eval.tasks=3", status=2)


def test_their_arguments_count_for_trust_and_their_variables_are_not_stored(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    run = train(*SCRIPTED, *PAID, "eval.tasks=[{token:'${oc.env:TOKEN}'}]")
    assert run.result["unseen"]["return_mean"] == 8
    assert not any(b"hunter2" in path.read_bytes() for path in run.dir.glob("*.*"))
    assert "digest" not in json.dumps(run.result)
    assert rlbench.evaluate(run, launcher="local") == run.result

    stored = run.dir / "config.yaml"
    stored.write_text(stored.read_text().replace("token:", "wage:"))
    with pytest.raises(references.UntrustedError, match="wage"):
        rlbench.evaluate(run, launcher="local")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([*PAID, "eval.tasks=[{size:2}]"], "eval.tasks: every variant must have the same spaces"),
        ([*PAID, "eval.tasks=[{wage:2},{size:2}]"], "eval.tasks: every variant must have the same"),
        ([*PAID, "eval.tasks=[{wages:2}]"], "eval.tasks: .*wages"),
        (["env=goals", "eval.tasks=[{gaol:[0,1]}]"], "eval.tasks: .*gaol"),
        (["env=pendulum", "eval.tasks=[{mass:1}]"], "eval.tasks: .*mass"),
        (["env=pendulum", "eval.tasks=[3]"], "eval.tasks.0: must be a dictionary"),
    ],
)
def test_bad_ones_are_refused_before_training(overrides, message):
    with pytest.raises(InputError, match=message):
        compose(["algo=openes", *overrides])
