"""Validation chooses how a policy acts, and the saved policy acts so."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import rlbench
from rlbench.errors import InputError
from tests.helpers import train


class Switcher(gymnasium.Env):
    """Shows nothing. It pays for changing one's action, or with `steady` for keeping it."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)

    def __init__(self, steady=False):
        self.steady = steady

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.last, self.time = None, 0
        return np.zeros(1, "f4"), {}

    def step(self, action):
        paid = self.last is not None and (action == self.last) == self.steady
        self.last, self.time = action, self.time + 1
        return np.zeros(1, "f4"), float(paid), self.time == 11, False, {}


BRIEFLY = ["algo.steps=32", "algo.epochs=1", "budget.iterations=1", "eval.episodes=10"]
SWITCHER = ["algo=ppo", "env=gym", "env.entry_point=tests.runs.test_actions:Switcher", *BRIEFLY]


def test_a_policy_that_does_better_by_sampling_is_saved_and_played_so():
    run = train(*SWITCHER)
    row = run.metrics[-1]
    assert row["eval/return_greedy"] == 0 < row["eval/return_sampled"] == row["eval/return_mean"]
    assert run.result["actions"] == "sampled"
    assert rlbench.evaluate(run, launcher="local") == run.result

    policy, env, total = rlbench.load_policy(run), Switcher(), 0.0
    for seed in range(10):
        policy.reset(seed=seed)
        seen, _ = env.reset(seed=seed)
        total += sum(env.step(policy.act(seen))[1] for _ in range(11))
    assert total / 10 == run.result["return_mean"] > 3


@pytest.mark.parametrize(
    ("setting", "score"), [("env.kwargs.steady=true", 10), ("eval.actions=greedy", 0)]
)
def test_the_likeliest_actions_stay_if_they_are_better_or_asked_for(setting, score):
    result = train(*SWITCHER, setting).result
    assert (result["actions"], result["return_mean"]) == ("greedy", score)


def test_sampling_is_refused_at_once_where_there_is_no_distribution(project):
    with pytest.raises(InputError, match=r"eval\.actions: algo=cma"):
        train("algo=cma", "env=cartpole", "eval.actions=sampled")
    assert not (project / "outputs").exists()


def test_a_policy_that_was_scored_under_masks_asks_for_them():
    policy = rlbench.load_policy(train("algo=ppo", "env=Taxi-v4", "env.max_steps=5", *BRIEFLY))
    seen, info = gymnasium.make("Taxi-v4").reset(seed=0)
    assert info["action_mask"][policy.act(seen, info)]
    with pytest.raises(ValueError, match="action_mask"):
        policy.act(seen)
