"""A saved policy acts as it was scored, and within the space that it is given."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary

import rlbench
from rlbench.errors import InputError, MismatchError
from rlbench.policies.actions import ActionMap
from rlbench.policies.episode_noise import BLOCK, EpisodeNoise
from tests.helpers import BRIEF, train
from tests.policies.made import Sampled, made, saved

UNIT = Box(-1, 1, (2,))
THRUSTER = ["env=gym", f"env.entry_point={__name__}:Thruster", "model=linear", *BRIEF]


class Thruster(gymnasium.Env):
    """One step, which pays its action."""

    observation_space = UNIT

    def __init__(self, limit=1.0):
        self.action_space = Box(-limit, limit, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.zeros(2, np.float32), float(action[0]), True, False, {}


def test_an_episodes_noise_follows_its_seed_alone():
    crowd, alone = EpisodeNoise(3, (2,)), EpisodeNoise(1, (2,))
    crowd.seed(np.arange(3), np.array([5, 6, 7]))
    crowd(np.arange(3))
    crowd.seed(np.array([2]), np.array([9]))
    alone.seed(np.array([0]), np.array([9]))
    drawn = np.array([crowd(np.array([0, 2])) for _ in range(2 * BLOCK + 1)])
    np.testing.assert_array_equal(drawn[:, 1], [alone(np.array([0]))[0] for _ in drawn])
    assert len(np.unique(drawn)) == drawn.size


@pytest.mark.parametrize(
    ("does", "more_outputs"), [(UNIT, 0), (UNIT, 2), (Discrete(4), 0), (MultiBinary(3), 0)]
)
def test_a_sampling_policy_repeats_with_its_seed_and_not_without(does, more_outputs):
    arrays = {"log_std": np.zeros(2, np.float32)} if does is UNIT and not more_outputs else {}
    data = made(Sampled(UNIT, does), more_outputs=more_outputs).with_sampling(**arrays)

    def actions(data, seed, rows=1):
        policy = rlbench.load_policy(saved(data))
        policy.reset(seed=seed)
        return np.array([policy.act_batch(np.zeros((rows, 2))) for _ in range(40)])

    sampled = data.acting("sampled")
    np.testing.assert_allclose(actions(sampled, 3, 2)[:, 1:], actions(sampled, 4), atol=1e-6)
    assert (actions(sampled, None) != actions(sampled, None)).any()
    assert len(np.unique(actions(data, None), axis=0)) == 1


@pytest.mark.parametrize("algo", ["algo=ppo algo.epochs=1", "algo=sac"])
def test_the_sampled_test_episodes_are_those_of_the_loaded_policy_and_the_trace(algo, cli):
    brief = ["env=pendulum", "env.max_steps=20", "model.hidden=[4]", "budget.iterations=1", *BRIEF]
    run = train(*algo.split(), *brief, "eval.actions=sampled")
    cli("eval", run.dir, "--episodes=4", "--trace=trace.jsonl", "launcher=local")
    traced = [json.loads(line) for line in Path("trace.jsonl").read_text().splitlines()]
    assert sum(row["rewards"] for row in traced) / 4 == pytest.approx(run.result["return_mean"])
    policy = rlbench.load_policy(run)
    for row in traced:
        if not row["step"]:
            policy.reset(seed=row["episode"])
        assert policy.act(row["observations"]) == pytest.approx(row["actions"], abs=1e-5)
    assert policy.act(row["observations"]) != pytest.approx(row["actions"], abs=1e-5)


def test_a_policy_without_a_distribution_cannot_sample():
    with pytest.raises(InputError, match=r"eval\.actions: this policy has no distribution"):
        made(Sampled(UNIT, UNIT)).acting("sampled")


def test_a_recurrent_policy_goes_on_from_its_memory():
    data = made(Sampled(UNIT, UNIT), {"type": "rnn", "hidden": [3, 4]})
    first, second, lanes, seen = data.build(), data.build(), np.arange(2), np.float32(np.eye(2))
    for policy in (first, second):
        policy.start(np.zeros(2, int))
    forgetful = first.act(seen, lanes).actions
    memory = first.memory()
    expected = first.act(seen, lanes).actions
    second.remember(memory)
    np.testing.assert_array_equal(second.act(seen, lanes).actions, expected)
    assert (expected != forgetful).all()


def test_a_policy_that_was_trained_with_masks_refuses_to_act_without_one():
    policy = rlbench.load_policy(saved(made(Sampled(UNIT, Discrete(3)), action_mask=True)))
    assert [policy.act([0, 0], {"action_mask": mask}) for mask in np.eye(3)] == [0, 1, 2]
    assert policy.act([0, 0], {"action_mask": [0, 0, 0]}) in range(3)
    for infos in (None, {"other": 1}):
        with pytest.raises(ValueError, match="trained with an action mask"):
            policy.act([0, 0], infos)
        with pytest.raises(ValueError, match="trained with an action mask"):
            policy.act_batch([[0, 0]], infos)
    with pytest.raises(InputError, match="mask has 2 entries"):
        policy.act([0, 0], {"action_mask": [1, 0]})


def test_other_action_bounds_are_refused_or_kept_to(cli):
    run = train(*THRUSTER, "algo.episodes=1", "budget.iterations=8")
    assert run.result["return_mean"] > 0.7
    assert "allows only Box(-0.5, 0.5" in cli("eval", run.dir, "env.kwargs.limit=0.5", status=2)
    cli("eval", run.dir, "env.kwargs.limit=2", "launcher=local")
    onward = train(
        *THRUSTER, "env.kwargs.limit=0.5", f"model.init_from={run.dir}", "budget.iterations=1"
    )
    assert 0.35 < onward.result["return_mean"] <= 0.5


@pytest.mark.parametrize(
    "vast",
    [Box(-3.4e38, 3.4e38, (2,)), Box(-1e20, 1e20, (2,)), Box(-(2**31), 2**31 - 1, (2,), "i4")],
)
def test_vast_bounds_count_as_none(vast):
    assert ActionMap(vast)(np.float32([[-7, 2]])).tolist() == [[-7, 2]]


def test_a_learner_that_needs_bounds_refuses_vast_ones():
    with pytest.raises(MismatchError, match="needs bounded actions"):
        train(*THRUSTER, "algo=sac", "env.kwargs.limit=3.4e38")
