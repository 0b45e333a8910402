"""Lanes that live on: their variants, limits, masks and memory."""

import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.vector import SyncVectorEnv

from rlbench.envs.factory import build_env, describe_env, env_factory
from rlbench.envs.native.user import Simulator
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED
from rlbench.rollout.unroll import Lanes, unroll
from tests.envs.test_vector import MODES, Stair, Stairs
from tests.helpers import build, env_of, train


def unrolled(env, lanes, steps, choices=0):
    batch, policy = build_env(env), RandomPolicy(describe_env(env))
    policy.choices = choices
    return unroll(batch, policy, Lanes.begin(batch, np.arange(lanes)), steps, 100, UNSHAPED)


class Wage(Simulator):
    """Pays its wage, and shows it beside the number of its steps."""

    observation_space, action_space, max_steps = Box(0, 9, (2,)), Discrete(2), 2

    def __init__(self, wage):
        self.wage = wage

    def initial(self, rng):
        return np.array([0.0, self.wage])

    def move(self, states, actions):
        states[:, 0] += 1
        return np.full(len(states), self.wage), np.zeros(len(states), bool)

    def observe(self, states):
        return states


@pytest.mark.parametrize("lanes", [1, 2, 4, 5, 7])
def test_variants_get_equal_shares_of_lanes_that_do_not_divide_among_them(lanes):
    tasks = "env.tasks=[{wage:0},{wage:1},{wage:2}]"
    rows = unrolled(env_of("env=gym", f"env.native={__name__}:Wage", tasks), lanes, 60).trajectory
    np.testing.assert_equal(rows.observations, np.stack([rows.age, rows.rewards], axis=1))
    np.testing.assert_allclose(np.bincount(rows.rewards.astype(int)), 20 * lanes, atol=4)


@pytest.mark.parametrize("single", [None, Stair])
def test_an_ids_limit_holds_for_a_vector_environment_that_is_not_told_of_it(single, monkeypatch):
    spec = EnvSpec("Stairs-v0", single, max_episode_steps=3, vector_entry_point=Stairs)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    env = env_of("env=Stairs-v0")
    info = describe_env(env)
    assert (env.backend, info.max_steps) == ("vector", 3)
    assert set(play(env_factory(env), RandomPolicy(info), np.arange(20)).lengths) == {2, 3}
    assert set(unrolled(env, 6, 20).episodes.lengths) == {2, 3}


class Rota(gymnasium.Env):
    """Allows only the action that is the number of its steps, and is truncated after two."""

    action_space = Discrete(3)

    def __init__(self, where):
        self.where = where
        masks = {"action_mask": Box(0, 1, (3,), np.int8)} if where == "observation" else {}
        self.observation_space = Dict(time=Box(0, 2, (1,)), **masks)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.shown()

    def step(self, action):
        self.time += 1
        seen, info = self.shown()
        return seen, 0.0, False, self.time == 2, info

    def shown(self):
        seen = {"time": np.float32([self.time])}
        mask = {"action_mask": np.eye(3, dtype=np.int8)[self.time]}
        return (seen | mask, {}) if self.where == "observation" else (seen, mask)


def rotas(num_envs, mode, where):
    return SyncVectorEnv([lambda: Rota(where)] * num_envs, autoreset_mode=mode)


@pytest.mark.parametrize("where", ["observation", "info"])
@pytest.mark.parametrize("mode", MODES)
def test_a_truncated_step_keeps_the_mask_of_its_last_observation(mode, where):
    kwargs = f"env.kwargs={{mode:{mode},where:{where}}}"
    env = env_of("env=gym", f"env.entry_point={__name__}:rotas", kwargs)
    rows = unrolled(env, 2, 5, choices=3).trajectory
    np.testing.assert_equal(rows.extras["allowed"], np.eye(3)[rows.age])
    np.testing.assert_equal(rows.extras["next_allowed"], np.eye(3)[rows.age + 1])


class Wide(gymnasium.Env):
    """Never ends by itself, and shows a kilobyte at every step."""

    observation_space, action_space = Box(0, 1, (256,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros(256, np.float32), {}

    def step(self, action):
        return np.zeros(256, np.float32), 0.0, False, False, {}


def peak_bytes(algorithm, rounds):
    """Return the most memory that is taken up at once in the rounds of one episode."""
    tracemalloc.start()
    try:
        ended = [algorithm.step()["train/episodes"] for _ in range(rounds)]
        assert sum(ended) == ended[-1] == 1
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize(
    "algo",
    [
        "algo=ppo algo.epochs=1",
        "algo=dqn algo.replay_size=500 algo.warmup_steps=500 algo.updates_per_step=0.002",
    ],
    ids=["ppo", "dqn"],
)
def test_memory_does_not_grow_with_an_episodes_length(algo):
    task = [*algo.split(), "env=gym", f"env.entry_point={__name__}:Wide", "model=linear"]
    task += ["algo.actors=1", "algo.lanes=1", "algo.steps=500"]
    untraced, short, long = (build(*task, f"env.max_steps={n}") for n in (1000, 1000, 10_000))
    untraced.step()  # These two rounds load the kernels.
    untraced.step()
    # The longer episode shows 9 MB more, and only its actions are kept.
    assert peak_bytes(long, rounds=20) < peak_bytes(short, rounds=2) + 1_000_000


class Hybrid:
    """Scores its first weights, and then plays on in its lanes."""

    def __init__(self, problem):
        self.problem = problem

    def step(self):
        self.problem.returns(self.problem.initial, episodes=1)
        self.problem.unroll(self.problem.initial, steps=7)

    def state(self):
        return {}


def test_whole_episodes_and_open_lanes_add_up_under_a_saved_normaliser():
    task = ["env=pendulum", "env.max_steps=5", "model=linear"]
    saved = train("algo=ars", *task, "budget.iterations=1")
    own = [f"algo._target_={__name__}.Hybrid", f"model.init_from={saved.dir}"]
    metrics = build(*own, *task).step()
    assert (metrics["steps"], metrics["train/episodes"]) == (12, 2)


class Seasons(gymnasium.Env):
    """Never ends. The right action changes for good after 300 steps, which it shows."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        reward = float(action == (self.time >= 300))
        self.time += 1
        return np.float32([self.time >= 300]), reward, False, False, {}


def test_dqn_learns_what_lies_many_rounds_into_an_endless_task():
    task = ["env=gym", f"env.entry_point={__name__}:Seasons", "eval.max_steps=600"]
    small = ["model.hidden=[16]", "algo.warmup_steps=200", "algo.gamma=0.3", "algo.n_step=1"]
    rounds = ["algo.actors=1", "algo.lanes=2", "algo.steps=100", "algo.replay_size=3000"]
    few = ["eval.episodes=1", "eval.validation_episodes=1", "budget.steps=3000"]
    run = train("algo=dqn", *task, *small, *rounds, *few)
    assert run.result["return_mean"] == 600
    assert run.metrics[-1]["steps"] == 3000
