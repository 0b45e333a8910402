"""What holds for every learner of teams: units, sampled actions, and keys without effect."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from rlbench.algos.comm.statistics import TeamStatistics
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.on_policy.advantages import realised_returns
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.errors import InputError
from rlbench.policies import storage
from tests.helpers import BRIEF, build, train

REPLAY = ["algo.episodes=8", "algo.updates=2"]
TEAMS = {
    "commppo": ["algo.steps=24", "algo.lanes=4", "algo.epochs=2"],
    "commdqn": REPLAY,
    "commac": REPLAY,
    "dial": [*REPLAY, "algo.memory=1"],
    "rial": [*REPLAY, "algo.memory=1"],
}


class Gauges(ParallelEnv):
    """On each of three steps, each agent is paid for saying whether its own gauge is high.

    The left gauge and all rewards are in the given units.
    """

    metadata = {}
    possible_agents = ("left", "right")

    def __init__(self, terminates=False, scale=1.0, offset=0.0, unit=1.0, origin=0.0):
        self.terminates = terminates
        self.paid = lambda reward: offset + scale * reward
        self.shown = lambda level: origin + unit * level

    def observation_space(self, agent):
        return Box(-np.inf, np.inf, (1,), np.float64)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.rng, self.time = ["left", "right"], np.random.default_rng(seed), 0
        return self.look(), {}

    def look(self):
        left, right = self.rng.choice([-3.0, -1, 1, 3], (2, 1))
        self.high = {"left": left[0] > 0, "right": right[0] > 0}
        return {"left": self.shown(left), "right": right}

    def step(self, actions):
        rewards = {name: self.paid(float(actions[name] == self.high[name])) for name in self.high}
        self.time += 1
        over = self.time == 3
        self.agents = [] if over else self.agents
        ends = (over and self.terminates, over and not self.terminates)
        return self.look(), rewards, *(dict.fromkeys(self.high, end) for end in ends), {}


def gauges(algo, *changes):
    env = ["env=pettingzoo", "env.entry_point=tests.algos.test_team_units:Gauges", "env.reuse=true"]
    return [f"algo={algo}", *env, "model.hidden=[8]", *TEAMS[algo], *changes]


def after_two_rounds(*overrides):
    algorithm = build(*overrides)
    metrics = [algorithm.step() for _ in range(2)][-1]
    return algorithm.learner.networks.weights.numpy(), metrics


@pytest.mark.parametrize("terminates", [False, True])
@pytest.mark.parametrize("algo", TEAMS)
def test_units_of_rewards_and_observations_change_nothing(algo, terminates):
    task = gauges(algo, f"env.kwargs.terminates={terminates}")
    plain, _ = after_two_rounds(*task)
    for units in (["scale=1e-4", "unit=1e5"], ["offset=-1000", "origin=1000"]):
        weights, _ = after_two_rounds(*task, *(f"env.kwargs.{own}" for own in units))
        assert weights == pytest.approx(plain, abs=1e-4), units


@pytest.mark.parametrize("algo", ["commppo", "commdqn"])
def test_returns_are_reported_in_the_tasks_units(algo):
    task = gauges(algo, "env.kwargs.offset=100", "algo.gamma=0.5")
    _, metrics = after_two_rounds(*task)
    for name in ("predicted_return", "realised_return"):
        assert metrics[f"train/{name}"] == pytest.approx(100.5 / (1 - 0.5), abs=2)
    assert metrics["train/explained_variance"] < 1
    assert max(value for name, value in metrics.items() if name.endswith("gradient_norm")) > 0
    _, raw = after_two_rounds(*task, "algo.scale_rewards=false")
    assert abs(raw["train/predicted_return"]) < 5


def test_a_rounds_size_does_not_follow_the_episode_limit():
    task = gauges("commppo", "env.kwargs.terminates=true", "env.max_steps=1000000000")
    assert build(*task).step()["steps"] == 2 * 24


def test_realised_returns_by_hand():
    # An episode that terminates, and one that is cut off where the critic says 8.
    outcomes = Outcomes(
        rewards=np.array([[1.0], [2], [1], [2]]),
        acting=np.ones((4, 1), bool),
        terminated=np.array([[0], [1], [0], [0]], bool),
        ended=np.array([[0], [1], [0], [1]], bool),
        lane=None,
        age=None,
    )
    found = realised_returns(outcomes, np.array([2, 2]), np.full((4, 1), 8.0), RewardScale(0.5))
    assert found[:, 0].tolist() == [2, 2, 5, 8]


def test_saved_weights_keep_their_statistics():
    start = train(*gauges("commdqn", "env.kwargs.origin=50"), *BRIEF, "budget.iterations=1")
    saved = storage.read(start.dir).arrays["input_mean"]
    assert saved == pytest.approx([50, 0], abs=1.5)
    algorithm = build(*gauges("commdqn", f"model.init_from={start.dir}"))
    algorithm.step()
    assert np.array_equal(algorithm.policy().arrays["input_mean"], saved)
    assert not TeamStatistics(algorithm.learner.setup, normalise=True).gathers


@pytest.mark.parametrize("algo", TEAMS)
def test_only_a_team_with_an_actor_can_sample(algo):
    assert build(*gauges(algo)).policy().can_sample == (algo in ("commppo", "commac"))


@pytest.mark.parametrize("algo", ["commppo", "commac"])
def test_sampled_actions_follow_the_episodes_seed_alone(algo):
    policy = build(*gauges(algo)).policy().acting("sampled").build()

    def actions(*seeds):
        lanes = np.arange(len(seeds))
        policy.start(np.zeros_like(lanes))
        policy.seed_lanes(lanes, np.array(seeds))
        seen = policy.team.batch(np.ones((len(lanes), 2, 1)))
        return np.stack([policy.act(seen, lanes).actions for _ in range(20)], axis=1).tolist()

    first, second = actions(1, 2)
    assert actions(2) == [second] != [first]
    assert set(np.ravel(first)) == {0, 1}


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("commppo", "message=none pooling=sum"),
        ("commppo", "initial_std=0.1"),
        ("commppo", "gate_cost=1"),
        ("commdqn", "entropy_weight=1"),
        ("commdqn", "sequence_length=4"),
        ("commdqn", "message=q_values message_size=2"),
        ("commdqn", "curriculum_stride=2"),
        ("commac", "epsilon_steps=10"),
        ("dial", "batch_size=8"),
        ("dial", "dru_growth_steps=10"),
        ("rial", "dru_sigma=1"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(algo, changes):
    keys = [f"algo.{change}" for change in changes.split()]
    with pytest.raises(InputError, match=f"{keys[-1].partition('=')[0]}: has no effect"):
        build(f"algo={algo}", "env=predator_prey", "preset=none", *keys)
