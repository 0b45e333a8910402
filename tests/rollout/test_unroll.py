"""Rounds of steps, in lanes that live on."""

import os

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from rlbench.algos.off_policy.whole_episodes import WholeEpisodes
from rlbench.envs import spaces
from rlbench.envs.factory import env_factory
from rlbench.rollout import actors, living
from rlbench.rollout.collect import Trajectory, collect, valid_steps
from rlbench.rollout.shaping import UNSHAPED
from rlbench.rollout.unroll import Lanes, unroll
from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder
from rlbench.system import notices
from tests.helpers import build, env_of, train
from tests.rollout.test_play import Script
from tests.tiny import CASES


class Clock(gymnasium.Env):
    """Never ends, shows its age, and pays it. With `noisy`, no episode can be played again."""

    observation_space, action_space = Box(0, np.inf, (2,)), Discrete(2)
    steps = alive = most_alive = 0

    def __init__(self, noisy=False):
        self.noisy = noisy
        Clock.alive += 1
        Clock.most_alive = max(Clock.most_alive, Clock.alive)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.float32([0, self.np_random.random()])
        return self.state.copy(), {}

    def step(self, action):
        Clock.steps += 1
        self.state += np.float32([1, action + self.noisy * os.urandom(2)[0]])
        return self.state.copy(), float(self.state[0]), False, False, {}

    def close(self):
        Clock.alive -= 1


CLOCK = ["env=gym", "env.entry_point=tests.rollout.test_unroll:Clock", "model.hidden=[4]"]
CLOCK += ["algo.steps=12", "algo.lanes=2", "eval.max_steps=5", "eval.episodes=2"]
CLOCK += ["eval.validation_episodes=2"]
LEARNERS = {
    "ppo": ["algo=ppo", *CLOCK],
    "dqn": ["algo=dqn", *CLOCK, "algo.warmup_steps=30", "algo.replay_size=500"],
}


def rounds(script, lanes, *steps):
    """Each round's result. An episode's seed is the number of its script."""
    lanes, results, next_seed = Lanes.begin(script, np.arange(lanes)), [], lanes
    for count in steps:
        results.append(unroll(script, script, lanes, count, next_seed, UNSHAPED))
        lanes = results[-1].lanes
        next_seed += len(results[-1].episodes.lengths)
    return results


def test_a_lane_that_ends_takes_the_next_seed_and_an_open_one_goes_on():
    script = Script([10], [20, 21, 22, 23], [30, 31], [40, 41, 42], [50, 51])
    first, second = rounds(script, 2, 3, 2)
    steps = first.trajectory
    assert steps.rewards.tolist() == [10, 30, 31, 20, 21, 22]
    assert steps.observations.tolist() == [0, -2, 30, -1, 20, 21]
    assert steps.next_observations.tolist() == steps.rewards.tolist()  # The true last one is kept.
    assert steps.steps_left.tolist() == [1, 2, 1, 3, 2, 1]
    assert steps.lane.tolist() == [0, 0, 0, 1, 1, 1]
    assert steps.ended.tolist() == [True, False, True, False, False, False]
    assert first.episodes.returns.tolist() == [10, 61]

    assert second.trajectory.rewards.tolist() == [40, 41, 23, 50]
    assert second.trajectory.age.tolist() == [0, 1, 3, 0]
    assert (second.episodes.returns.tolist(), second.episodes.lengths.tolist()) == ([86], [4])


def test_only_the_piece_that_is_not_finite_is_dropped():
    [played] = rounds(Script([1, 2, 3], [np.nan], [4], [5, 6], [7]), 2, 3)
    np.testing.assert_array_equal(played.episodes.returns, [6, np.nan, 4])
    assert valid_steps(played.trajectory, played.episodes).rewards.tolist() == [1, 2, 3, 4, 5]


def test_held_pieces_come_out_as_whole_episodes():
    script, whole = Script([1, 2, 3], [4, 5, 6, 7, 8, 9], [10, 11, 12, 13]), WholeEpisodes(5)
    complete = [whole.add(played.trajectory) for played in rounds(script, 2, 2, 2, 1)]
    assert complete[0] is None
    assert [episode.rewards.tolist() for episode in complete[1:]] == [[1, 2, 3], [4, 5, 6, 7, 8]]
    assert complete[2].steps_left.tolist() == [5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    "overrides",
    [
        ["env=cartpole", "model=rnn"],
        ["env=cartpole", "model=torch", "model._target_=tests.mine.network"],
        ["env=cartpole", "algo=neat", "algo.recurrent=true"],
        CASES["dial"],
    ],
    ids=["rnn", "torch", "neat", "dial"],
)
def test_episodes_are_the_same_in_rounds_as_when_played_whole(overrides):
    algorithm = build(*overrides, "env.max_steps=9")
    algorithm.step()
    env, policy = env_factory(env_of(*overrides, "env.max_steps=9")), algorithm.policy()
    simulator, whole, episodes = env.build(None), WholeEpisodes(99), []
    lanes = Lanes.begin(simulator, np.arange(1))
    for _ in range(8):
        played = unroll(simulator, policy.build(), lanes, 4, lanes.seeds[0] + 1, UNSHAPED)
        lanes = played.lanes
        episodes += filter(None, [whole.add(played.trajectory)])
    by_steps = Trajectory(*spaces.concatenate(episodes))
    by_seeds, _ = collect(env, policy.build(), np.arange(len(by_steps.lengths())))
    assert len(by_steps.lengths()) > 2
    np.testing.assert_array_equal(by_steps.steps_left, by_seeds.steps_left)
    np.testing.assert_allclose(by_steps.actions, by_seeds.actions, atol=1e-6)


@pytest.mark.parametrize("algo", LEARNERS)
def test_a_round_has_exactly_its_steps_and_an_endless_lane_is_never_reset(algo):
    run = train(*LEARNERS[algo], "algo.lanes=5", "budget.steps=100")
    assert [row["steps"] for row in run.metrics] == [24, 48, 72, 96, 120]
    assert [row["train/episodes"] for row in run.metrics] == [0] * 5
    assert run.result["return_mean"] == 1 + 2 + 3 + 4 + 5
    warnings = RunFolder(run.dir).record()["warnings"]
    assert len(warnings) == 1
    assert "eval.max_steps" in warnings[0]


def test_a_round_in_which_no_episode_ends_repeats_the_last_returns():
    run = train(*LEARNERS["ppo"], "env.max_steps=12", "budget.iterations=3")
    assert [row["train/return_mean"] for row in run.metrics] == [None, 78, 78]
    assert [row["train/episodes"] for row in run.metrics] == [0, 4, 0]


def resumed(overrides, project):
    """An algorithm after two rounds, and another that has its state through a checkpoint."""
    first, second = build(*overrides), build(*overrides)
    first.step()
    first.step()
    checkpoint.save(project / "saved", first.state())
    second.restore(checkpoint.load(project / "saved", pytest.fail))
    notices.take()
    return first, second


@pytest.mark.parametrize("algo", LEARNERS)
def test_open_episodes_are_replayed_once_in_another_process(algo, project):
    first, second = resumed(LEARNERS[algo], project)
    before = Clock.steps
    expected = [first.step(), first.step()]
    assert Clock.steps - before == 48
    np.testing.assert_equal([second.step(), second.step()], expected)
    assert Clock.steps - before == 48 + 48 + 48
    np.testing.assert_equal(second.policy().arrays, first.policy().arrays)
    assert not notices.take()


@pytest.mark.parametrize("why", ["noisy", "long"])
def test_episodes_that_cannot_be_replayed_begin_anew(why, project, monkeypatch):
    monkeypatch.setattr(actors, "MAX_REPLAYED", 7 if why == "long" else 99)
    _, second = resumed([*LEARNERS["ppo"], f"env.kwargs.noisy={why == 'noisy'}"], project)
    second.step()
    assert second.actors.parked[0].lanes.ages.tolist() == [6, 6]
    assert notices.take() == [living.CUT_WARNING]


def test_a_run_keeps_to_max_instances_and_closes_its_lanes():
    overrides = [*LEARNERS["ppo"], "env.max_instances=2", "budget.iterations=3", "eval.every=1"]
    algorithm = build(*overrides)
    living.release_all()
    Clock.alive = Clock.most_alive = 0
    for _ in range(2):
        algorithm.step()
        algorithm.context.workers.score("", algorithm.policy(), np.arange(2))
    assert (Clock.most_alive, Clock.alive) == (2, 0)
