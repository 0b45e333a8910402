"""The keys whose default follows the task."""

from pathlib import Path

import pytest

from rlbench.config.compose import compose
from rlbench.errors import InputError

TASKS = """
import gymnasium
import numpy as np


class Clock(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, days=None, jitter=0, terminates=False):
        self.days, self.jitter, self.terminates = days, jitter, terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = (self.days or np.inf) + self.np_random.integers(self.jitter + 1)
        return np.zeros(1, "f4"), {}

    def step(self, action):
        self.left -= 1
        over = bool(self.left == 0)
        return np.zeros(1, "f4"), 1.0, over and self.terminates, over and not self.terminates, {}
"""


def algo(*texts):
    return compose([*texts, "preset=general"]).settings.algo


@pytest.mark.parametrize(
    ("texts", "gamma"),
    [
        (["algo=ppo", "env.max_steps=10"], 0.95),
        (["algo=ppo", "env.max_steps=150"], 0.98),
        (["algo=ppo", "env.max_steps=5000"], 0.995),
        (["algo=sac", "env.max_steps=5000"], 0.99),
        (["algo=ppo", "algo.gamma=0.5"], 0.5),
    ],
)
def test_the_discount_follows_a_declared_limit(texts, gamma):
    assert algo("env=pendulum", *texts).gamma == gamma


@pytest.mark.parametrize(
    ("kwargs", "gamma"),
    [
        ("{days:150}", 0.98),
        ("{days:150,terminates:true}", 0.98),
        ("{days:20,jitter:50,terminates:true}", 0.99),
        ("{}", 0.99),
    ],
)
def test_the_discount_follows_a_length_that_only_play_shows(kwargs, gamma):
    Path("clock.py").write_text(TASKS)
    found = algo("algo=dqn", "env=gym", "env.entry_point=clock:Clock", f"env.kwargs={kwargs}")
    assert found.gamma == gamma


def test_only_choices_get_an_entropy_bonus():
    assert algo("algo=ppo", "env=cartpole").entropy_weight == 0.03
    assert algo("algo=ppo", "env=pendulum").entropy_weight == 0


@pytest.mark.parametrize(("limit", "warmup"), [(100, 2000), (600, 3000), (5000, 5000)])
def test_xqc_warms_up_for_a_few_episodes(limit, warmup):
    assert algo("algo=xqc", "env=pendulum", f"env.max_steps={limit}").warmup_steps == warmup


@pytest.mark.parametrize(("limit", "rewards"), [(10, 1), (199, 1), (200, 2), (5000, 3)])
def test_sac_sums_fewer_rewards_in_a_short_episode(limit, rewards):
    assert algo("algo=sac", "env=pendulum", f"env.max_steps={limit}").n_step == rewards
    assert algo("algo=sac", "env=pendulum", f"env.max_steps={limit}", "algo.n_step=7").n_step == 7


def test_a_search_follows_the_number_of_weights():
    small, large = (algo("algo=openes", "env=pendulum", f"model.hidden=[{n}]") for n in (4, 400))
    assert (small.population, small.episodes, small.sigma, small.learning_rate) == (64, 2, 0.3, 0.1)
    assert (large.population, large.episodes, large.sigma) == (128, 1, 0.1)
    assert not algo("algo=cma", "env=pendulum").diagonal
    assert algo("algo=cma", "env=pendulum", "model.hidden=[400]").diagonal


def test_a_rule_builds_on_what_the_user_has_set():
    chosen = algo("algo=openes", "env=pendulum", "algo.population=32", "algo.sigma=0.06")
    assert (chosen.episodes, chosen.learning_rate) == (4, 0.02)


@pytest.mark.parametrize(
    ("text", "doublings"),
    [("seed=0", [50, 100]), ("env.max_steps=199", []), ("env.shaping.max_steps=150", [])],
)
def test_only_long_episodes_start_short(text, doublings):
    assert algo("algo=ars", "env=pendulum", text).double_steps_at == doublings


def test_a_replay_learners_null_episodes_are_no_rule():
    assert algo("algo=sac", "env=pendulum").episodes is None


@pytest.mark.parametrize("key", ["population", "sigma"])
@pytest.mark.parametrize("value", ["0", "many", "[1]"])
def test_a_bad_value_is_refused_before_a_rule_reads_it(key, value):
    with pytest.raises(InputError, match=f"algo.{key}"):
        algo("algo=openes", "env=pendulum", f"algo.{key}={value}")
