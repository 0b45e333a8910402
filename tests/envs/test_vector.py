"""A VectorEnv as the environment."""

import contextlib
import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

import rlbench
from rlbench.config.compose import compose
from rlbench.envs.backends import instances
from rlbench.envs.backends.vector import VectorBatch
from rlbench.envs.factory import build_env, describe_env, env_factory, lanes_per_task
from rlbench.errors import InputError
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED
from rlbench.rollout.unroll import Lanes, unroll
from rlbench.usercode import lookup
from tests import odd
from tests.envs.test_habits import Masking
from tests.helpers import BRIEF, env_of, train

HERE = "tests.envs.test_vector"
MODES = ["NextStep", "SameStep", "Disabled"]
SPACE = Box(0, 9, (2,))


def on(name, *more):
    return ["env=gym", f"env.entry_point={HERE}:{name}", *more]


class Stair(gymnasium.Env):
    """Shows its step and its length, from 2 to 5, and pays the step. Odd lengths terminate."""

    observation_space, action_space = SPACE, Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.length = 0, self.np_random.integers(2, 6)
        return np.float32([0, self.length]), {}

    def step(self, action):
        assert self.time < self.length
        self.time += 1
        over, odd = self.time == self.length, self.length % 2 == 1
        seen, info = np.float32([self.time, self.length]), {"is_success": bool(over and odd)}
        return seen, float(self.time), over and odd, over and not odd, info


def synchronous(num_envs, mode="NextStep", part=f"{HERE}:Stair", **kwargs):
    make = lookup.locate(part, "part")
    return SyncVectorEnv([lambda: make(**kwargs)] * num_envs, copy=False, autoreset_mode=mode)


class Stairs(VectorEnv):
    """`Stair` in arrays that it changes in place, with one generator for all its lanes."""

    single_observation_space, single_action_space = SPACE, Discrete(2)

    def __init__(self, num_envs=6, mode="SameStep", fault=None):
        self.num_envs, self.mode, self.fault = num_envs, mode, fault
        self.metadata = {} if fault == "undeclared" else {"autoreset_mode": AutoresetMode(mode)}
        self.seen, self.over = np.zeros((num_envs, 2), np.float32), np.zeros(num_envs, bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        masks = options and self.mode == "Disabled" and self.fault != "resets_all"
        self.begin(options["reset_mask"] if masks else np.ones(self.num_envs, bool))
        return self.seen, {}

    def begin(self, lanes):
        self.seen[lanes, 0], self.seen[lanes, 1] = 0, self.np_random.integers(2, 6, lanes.sum())
        self.over &= ~lanes

    def step(self, actions):
        assert actions.shape == (self.num_envs,)
        assert self.mode == "NextStep" or not self.over.any()
        self.seen[:, 0] += 1
        self.begin(self.over.copy())
        rewards, over = self.seen[:, 0].copy(), self.seen[:, 0] == self.seen[:, 1]
        won = over & (self.seen[:, 1] % 2 == 1)
        self.over, info = over.copy(), {"is_success": won}
        if self.mode == "SameStep":
            info |= {} if self.fault == "no_final" else {"final_obs": self.seen.copy()}
            self.begin(over)
        return self.seen, rewards, won, over & ~won, info


def four_stairs(mode="SameStep"):
    return Stairs(4, mode)


def many_stairs(num_envs=256):
    return Stairs(num_envs)


def unrolled(settings, lanes=6, steps=30, shaping=UNSHAPED):
    env = env_of(*settings)
    batch, policy = build_env(env), RandomPolicy(describe_env(env))
    assert batch.continuity == "none"
    return unroll(batch, policy, Lanes.begin(batch, np.arange(lanes)), steps, 100, shaping)


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize("name", ["Stairs", "four_stairs", "synchronous"])
@pytest.mark.parametrize("mode", MODES)
def test_every_row_is_a_true_transition(mode, name, limit):
    settings = on(name, f"env.kwargs.mode={mode}", f"env.max_steps={limit or 'null'}")
    rows, episodes, _ = unrolled(settings)
    (time, length), following = rows.observations.T, rows.next_observations
    np.testing.assert_equal(following, np.stack([time + 1, length], axis=1))
    np.testing.assert_equal(rows.rewards, time + 1)
    np.testing.assert_equal(rows.age, time)
    np.testing.assert_equal(rows.ended, time + 1 == np.minimum(length, limit or 9))
    np.testing.assert_equal(rows.terminated, (time + 1 == length) & (length % 2 == 1))
    np.testing.assert_equal(rows.success, rows.terminated)
    assert 0 < rows.terminated.sum() < rows.ended.sum()
    assert np.bincount(rows.lane[rows.ended], minlength=6).min() >= 4
    assert set(episodes.returns) == ({3, 6} if limit else {3, 6, 10, 15})
    must_wait = name != "synchronous" and (mode == "NextStep" or (mode == "SameStep" and limit))
    assert (len(time) < 6 * 30) == bool(must_wait)


def test_lanes_that_all_wait_are_reset_together(monkeypatch):
    all_idle, step = [], VectorBatch.step

    def watched(self, actions, lanes):
        result = step(self, actions, lanes)
        all_idle.append(result.idle is not None and result.idle.all())
        return result

    monkeypatch.setattr(VectorBatch, "step", watched)
    settings = on("Stairs", "env.kwargs.mode=NextStep", "env.max_steps=3")
    rows = unrolled(settings, lanes=2, steps=100).trajectory
    assert any(all_idle)
    np.testing.assert_equal(rows.age, rows.observations[:, 0])
    np.testing.assert_equal(rows.rewards, rows.age + 1)


@pytest.mark.parametrize("name", ["Stairs", "four_stairs", "synchronous"])
@pytest.mark.parametrize("mode", MODES)
def test_each_lane_plays_one_episode_so_that_short_ones_are_not_favoured(mode, name):
    env = env_of(*on(name, f"env.kwargs.mode={mode}"))
    policy, seeds = RandomPolicy(describe_env(env)), np.arange(10)
    lengths = build_env(env).reset(seeds)[:, 1]
    episodes = play(env_factory(env), policy, seeds)
    assert len(set(lengths)) > 2
    np.testing.assert_equal(episodes.lengths, lengths)
    np.testing.assert_equal(episodes.returns, lengths * (lengths + 1) / 2)
    if name == "synchronous":
        assert lengths.tolist() == [Stair().reset(seed=seed)[0][1] for seed in range(10)]


@pytest.mark.parametrize(
    ("settings", "fixed", "lanes"),
    [
        (on("Stairs"), None, 6),
        (on("Stairs", "env.lanes_per_task=3"), None, 3),
        (on("Stairs", "env.kwargs.num_envs=2"), 2, 2),
        (on("four_stairs"), 4, 4),
        (on("synchronous"), None, 16),
        (on("many_stairs"), None, 1024),
    ],
)
def test_the_number_of_lanes(settings, fixed, lanes):
    job = compose(settings)
    assert (job.info.fixed_lanes, lanes_per_task(job.settings.env, job.info)) == (fixed, lanes)
    others = compose([*settings, "env.lanes_per_task=5"])
    assert others.settings.hash() != job.settings.hash()


@pytest.mark.parametrize("algo", ["openes", "neat", "ppo", "dqn"])
def test_every_family_trains_and_is_tested_on_it(algo):
    size = "algo.steps=32" if algo in ("ppo", "dqn") else "algo.population=4"
    settings = [f"algo={algo}", size, "budget.iterations=2", "launcher=local", *BRIEF]
    run = rlbench.train(*settings, env=lambda num_envs: Stairs(num_envs, "NextStep"))
    lengths = Stairs(4).reset(seed=0)[0][:, 1]
    assert run.result["backend"] == "vector"
    assert run.result["return_mean"] == np.mean(lengths * (lengths + 1) / 2)


@pytest.mark.parametrize(
    ("single", "more", "trained_on", "tested_on"),
    [
        (None, [], "vector", "vector"),
        (Stair, [], "vector", "gymnasium"),
        (odd.Coin, [], "gymnasium", "gymnasium"),  # Its spaces are not those of `Stairs`.
        (Stair, ["env.wrappers=[tests.odd.doubled]"], "gymnasium", "gymnasium"),
    ],
)
def test_an_id_with_a_vector_entry_point(single, more, trained_on, tested_on, monkeypatch):
    spec = EnvSpec("Stairs-v0", single, vector_entry_point=Stairs)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    env = env_of("env=Stairs-v0", *more)
    assert (env.backend, env.reference().backend) == (trained_on, tested_on)


def test_its_wrappers_are_those_of_vector_environments():
    clipped = "env.wrappers=[{_target_:gymnasium.wrappers.vector.ClipReward,max_reward:1}]"
    assert set(unrolled(on("Stairs", clipped)).trajectory.rewards) == {1}


def test_gymnasiums_own_vector_cartpole_takes_a_longer_limit():
    settings = ["env=cartpole", "env.backend=vector", "env.max_steps=600"]
    assert build_env(env_of(*settings)).builders[0]().make(2).max_episode_steps == 600
    rows = unrolled(settings, steps=80).trajectory
    assert set(rows.rewards) == {1}
    assert (abs(rows.observations[rows.age == 0]) <= 0.05).all()
    assert (abs(rows.next_observations[rows.terminated, 2]) > 0.2).all()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "part",
    [
        "env.kwargs.part=tests.odd:OneWay",
        "env.kwargs.part=tests.odd:OneWayInDict",
        "env.kwargs.part=tests.odd:OneWayTwice",
        "env.kwargs.part=tests.envs.test_habits:Masking env.kwargs.where=action_masks",
    ],
)
def test_masks_are_obeyed_in_every_lane_whether_it_is_played_or_not(part, mode):
    settings = on("synchronous", *part.split(), f"env.kwargs.mode={mode}", "env.kwargs.num_envs=4")
    assert set(unrolled(settings, lanes=3, steps=13).trajectory.rewards) == {1}


def in_processes(num_envs):
    return AsyncVectorEnv([lambda: Masking("action_masks")] * num_envs, autoreset_mode="SameStep")


def test_lanes_in_processes_of_their_own_give_their_masks_too():
    env = dataclasses.replace(env_of(*on("Stairs")), entry_point=f"{HERE}:in_processes")
    with contextlib.closing(build_env(env)) as batch:
        seen = batch.reset(np.arange(2))
        np.testing.assert_equal(batch.allowed, np.hstack([seen > 0, seen < 0]))


def test_variants_share_the_lanes():
    settings = on("synchronous", "env.kwargs.part=mine:Point", "env.tasks=[{bonus:10},{bonus:20}]")
    rows = unrolled(settings, lanes=4, steps=7).trajectory
    np.testing.assert_equal(np.ceil(rows.rewards / 10), 1 + rows.lane % 2)


def test_a_lane_that_shows_nan_is_marked_and_the_others_are_not():
    settings = on("synchronous", "env.kwargs={part:'mine:Point',fault:nan_observation}")
    env = env_of(*settings)
    episodes = play(env_factory(env), RandomPolicy(describe_env(env)), 2**27 + np.arange(4))
    assert np.isnan(episodes.returns).tolist() == [False, True, False, True]


def goal_lanes(num_envs):
    return SyncVectorEnv([odd.Slider] * num_envs)


def test_one_lane_serves_as_a_single_environment_for_videos_and_hindsight():
    env = env_of(*on("goal_lanes"))
    single = instances.make(env, {})
    single.reset(seed=0)
    assert describe_env(env).has_goals
    assert single.step(np.float32([0.25]))[1] == -0.25
    assert single.get_wrapper_attr("compute_reward")(np.ones((1, 1)), 0.5, {}) == -0.5


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ("env.kwargs.fault=undeclared", "declares no autoreset mode"),
        ("env.kwargs.fault=no_final", "final_obs"),
        ("env.kwargs.fault=resets_all env.kwargs.mode=Disabled", "only the lanes that are flagged"),
        ("env.wrappers=[gymnasium.wrappers.ClipAction]", "gymnasium.wrappers.vector"),
        ("env.kwargs.mood=1", "Did you mean 'mode'"),
    ],
)
def test_what_would_teach_something_false_is_refused(more, named):
    with pytest.raises(InputError, match=named):
        unrolled(on("Stairs", *more.split()))


def test_a_run_repeats_and_check_finds_nothing(cli, monkeypatch):
    monkeypatch.setattr("rlbench.runs.preflight.TRIAL_SECONDS", 0)
    settings = on("Stairs", "algo=openes", "algo.population=4", "budget.iterations=2", *BRIEF)
    assert "WARNING" not in cli("check", *settings)
    first, second = (train(*settings, f"run_dir={name}") for name in "ab")
    assert first.result == second.result
