import numpy as np
import pytest

from rlbench import seeding
from rlbench.envs.batch import EnvFactory, Step
from rlbench.policies.policy import Decision, Policy
from rlbench.rollout.collect import collect, valid_steps
from rlbench.rollout.play import play_on
from rlbench.rollout.shaping import Shaping
from tests.helpers import POINT, train


class Script(Policy):
    """Both a simulator that pays each seed a list of rewards, and a policy that names its lane."""

    def __init__(self, *rewards):
        self.rewards = rewards

    def reset(self, seeds):
        self.left = [list(self.rewards[seed]) for seed in seeds]
        return -seeds.astype(float)

    def restart(self, lanes, seeds=None):
        if seeds is None:
            return None
        for lane, seed in zip(lanes, seeds, strict=True):
            self.left[lane] = list(self.rewards[seed])
        return -seeds.astype(float)

    def start(self, members):
        pass

    def act(self, observations, lanes):
        return Decision(lanes, {"doubled": 2 * observations})

    def step(self, actions, lanes):
        paid = np.array([self.left[lane].pop(0) for lane in lanes], dtype=float)
        over = np.array([not self.left[lane] for lane in lanes])
        return Step(paid, paid, over, np.zeros_like(over), extras={"halved": paid / 2})

    def close(self):
        pass


def play(*rewards, **rules):
    script, lanes = Script(*rewards), np.arange(len(rewards))
    return play_on(script, script, lanes, lanes, Shaping(**rules))


def collect_script(*rewards):
    script = Script(*rewards)
    return collect(EnvFactory(lambda _: script), script, np.arange(len(rewards)))


@pytest.mark.parametrize(
    ("rules", "raw", "shaped", "length"),
    [
        ({}, -95, -95, 6),
        ({"low": -1.0, "high": 2.0, "scale": 10.0, "offset": 1.0}, -95, 16, 6),
        ({"max_steps": 2.0}, 4, 4, 2),
        ({"patience": 2.0, "cut_step_reward": -0.5, "horizon": 10.0}, 4, 0.5, 3),
        ({"patience": 3.0, "min_progress": 10.0}, 4, 4, 3),
    ],
)
def test_shaping(rules, raw, shaped, length):
    episodes = play([5, -1, 0, 0, 1, -100], **rules)
    assert (episodes.returns[0], episodes.shaped_returns[0], episodes.lengths[0]) == (
        raw,
        shaped,
        length,
    )


def test_lanes_drop_out_and_are_recorded_in_order():
    trajectory, episodes = collect_script([1], [2, 3, 4], [5, np.inf, 7], [8, 9])
    np.testing.assert_array_equal(episodes.returns, [1, 9, np.nan, 17])
    assert episodes.lengths.tolist() == [1, 3, 2, 2]
    valid = valid_steps(trajectory, episodes)
    assert valid.rewards.tolist() == [1, 2, 3, 4, 8, 9]
    assert (valid.steps_left.tolist(), valid.lengths().tolist()) == ([1, 3, 2, 1, 2, 1], [1, 3, 2])
    assert valid.extras["doubled"].tolist() == [0, -2, 4, 6, -6, 16]
    assert valid.extras["halved"].tolist() == [0.5, 1, 1.5, 2, 4, 4.5]


def test_shaping_never_reaches_validation_or_test():
    run = train(*POINT, "env.kwargs.bonus=100", "env.shaping={max_steps:1,reward_scale:7}")
    last = run.metrics[-1]
    assert last["train/fitness_max"] == pytest.approx(700, abs=15)
    assert last["eval/return_mean"] == pytest.approx(300, abs=6)
    assert run.result["return_mean"] == pytest.approx(300, abs=6)


def test_seed_streams_are_disjoint():
    for seed in range(20):
        count = seeding.MAX_EPISODES
        streams = [
            seeding.test_seeds(count),
            seeding.validation_seeds(seed, count),
            seeding.validation_seeds(seed, count, fresh=True),
            seeding.training_seeds(seed, "any", seed, count),
        ]
        ends = [int(end) for stream in streams for end in (stream[0], stream[-1])]
        assert ends == sorted(set(ends))
        assert ends[-1] < 2**31
