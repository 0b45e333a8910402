"""The numbers of an environment's `info`, and the share of noise in evolution's fitness."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.evolution.fitness import noise_share
from rlbench.envs import info_numbers
from rlbench.envs.batch import Step
from rlbench.rollout import info_totals
from rlbench.rollout.episodes import Episodes, summarise
from rlbench.rollout.ledger import Ledger
from rlbench.rollout.shaping import UNSHAPED
from tests.helpers import BRIEF, outcome, train, train_until_killed

TELLING = """
import gymnasium, numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

class Telling(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, extra=None):
        self.extra = {extra: 7} if extra else {}

    def reset(self, seed=None, options=None):
        self.day = 0
        return np.zeros(1, np.float32), {"day": 100}

    def step(self, action):
        self.day += 1
        info = {"day": self.day, "costs": {"rent": 0.5}, "name": "3", "grid": np.zeros(2)}
        info |= {"won": True} if self.day == 3 else self.extra
        return np.zeros(1, np.float32), float(action[0]), self.day == 3, False, info

def vector(mode, num_envs=2, extra=None):
    return SyncVectorEnv([lambda: Telling(extra)] * num_envs, autoreset_mode=AutoresetMode(mode))
"""
EXPECTED = {
    "info/costs.rent": 0.5,
    "info_sum/costs.rent": 1.5,
    "info_last/costs.rent": 0.5,
    "info/day": 2,
    "info_sum/day": 6,
    "info_last/day": 3,
    "info/won": 1,
    "info_sum/won": 1,
    "info_last/won": 1,
}
EVOLVING = ["algo=openes", "algo.population=4", "algo.episodes=2"]
IN_ROUNDS = ["algo=ppo", "algo.steps=8", "algo.lanes=2", "algo.epochs=1"]  # These cut episodes.
SINGLE = ["env.entry_point=telling:Telling"]


def vector(mode):
    return ["env.entry_point=telling:vector", f"env.kwargs.mode={mode}"]


def told(*overrides):
    Path("telling.py").write_text(TELLING)
    return ["env=gym", "model=linear", "budget.iterations=4", *BRIEF, *overrides]


def info_in(row, prefix=""):
    return {k.removeprefix(prefix): v for k, v in row.items() if k.startswith(f"{prefix}info")}


@pytest.mark.parametrize("algo", [EVOLVING, IN_ROUNDS], ids=["openes", "ppo"])
@pytest.mark.parametrize(
    "env", [SINGLE, vector("SameStep"), vector("NextStep")], ids=["single", "same", "next"]
)
def test_training_validation_and_the_test_log_each_episodes_numbers(algo, env):
    run = train(*told(*algo, *env))
    assert info_in(run.metrics[-1], "train/") == EXPECTED
    assert info_in(run.metrics[-1], "eval/") == EXPECTED
    assert info_in(run.result) == EXPECTED


@pytest.mark.parametrize("env", [SINGLE, vector("SameStep")], ids=["single", "vector"])
def test_variants_may_give_different_numbers(env):
    result = train(*told(*EVOLVING, *env, "env.tasks=[{extra:null},{extra:tip}]")).result
    assert info_in(result) == EXPECTED | {"info/tip": 7, "info_sum/tip": 7, "info_last/tip": 7}


def test_an_open_episode_keeps_its_numbers_across_a_kill():
    settings = told(*IN_ROUNDS, *SINGLE)
    train_until_killed(2, *settings, "run_dir=killed")
    resumed, whole = (train(*settings, f"run_dir={name}") for name in ("killed", "whole"))
    assert outcome(resumed) == outcome(whole)


def test_a_trace_has_each_steps_numbers(cli):
    run = train(*told(*EVOLVING, *SINGLE))
    cli("eval", run.dir, "--episodes=1", "--trace=trace.jsonl", "launcher=local")
    rows = map(json.loads, Path("trace.jsonl").read_text().splitlines())
    assert [row["info"] for row in rows][1:] == [
        {"day": 2, "costs.rent": 0.5},
        {"day": 3, "costs.rent": 0.5, "won": 1},
    ]


def played(infos):
    """Return the episode that gives these infos."""
    ledger, lane, never = Ledger(1, UNSHAPED), np.arange(1), np.zeros(1, bool)
    for info in infos:
        numbers = info_numbers.of_instances([info])
        ledger.add(lane, Step(None, np.zeros(1), never, never, info=numbers))
    return ledger.episodes(lane)


VALUES = st.integers(-9, 9) | st.booleans() | st.sampled_from([None, "1", math.nan, 10**400, [1]])


@given(st.lists(st.lists(st.dictionaries(st.sampled_from("ab"), VALUES)), min_size=1, max_size=4))
def test_whatever_is_no_finite_number_is_passed_over(episodes):
    expected = {}
    for name in "ab":
        values = [[info.get(name) for info in infos] for infos in episodes]
        values = [[v for v in own if isinstance(v, int) and v < 10] for own in values]
        if giving := [own for own in values if own]:
            expected[f"info/{name}"] = np.mean([np.mean(own) for own in giving])
            expected[f"info_sum/{name}"] = np.mean([sum(own) for own in values])
            expected[f"info_last/{name}"] = np.mean([own[-1] for own in giving])
    summary = summarise(Episodes.join([played(infos) for infos in episodes]))
    assert info_in(summary) == pytest.approx(expected)


def test_an_environment_that_makes_up_keys_gets_a_bounded_number_logged():
    episodes = [played({f"cell {first + i}": 1} for i in range(50)) for first in (0, 50)]
    assert len(info_in(summarise(Episodes.join(episodes)))) == 3 * info_totals.MAX_NAMES


@pytest.mark.parametrize(("luck", "share"), [(0, 0), (1, 0.2), (2, 0.5), (4, 0.8)])
def test_the_noise_share_is_the_part_of_the_variance_that_is_luck(luck, share):
    rng = np.random.default_rng(0)
    skill, difficulty = rng.normal(size=(4000, 1)), 50 * rng.normal(size=4)
    returns = 1e6 + skill + difficulty + luck * rng.normal(size=(4000, 4))
    returns[0, 0] = np.nan
    assert noise_share(returns) == pytest.approx(share, abs=0.04)


def test_candidates_that_tie_have_no_noise_share():
    assert math.isnan(noise_share(np.tile([0.1, 0.7], (6, 1))))
