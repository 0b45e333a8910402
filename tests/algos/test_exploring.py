"""Noise that drifts, and the pace of PPO's actor."""

import numpy as np
import pytest

from rlbench.algos.on_policy.agent import SLOWEST_PACE, next_pace
from tests.helpers import build

LANES = np.arange(4000)


def started(explorer):
    explorer.start(0 * LANES)
    return explorer


def ppo_explorer(drift, seed=0):
    actor = build("algo=ppo", "env=pendulum", f"algo.drift={drift}").learner.behaviour()
    return started(actor.explorer(np.random.default_rng(seed)))


@pytest.mark.parametrize("drift", [0.0, 0.4, 1.0])
def test_drifting_noise_keeps_its_size_and_remembers_its_share(drift):
    normals = ppo_explorer(drift).normals(LANES, 12)[..., 0]
    assert normals.std(axis=0) == pytest.approx(np.ones(12), abs=0.05)
    for lag in (1, 10):
        correlation = np.corrcoef(normals[:, 0], normals[:, lag])[0, 1]
        assert correlation == pytest.approx(drift * 0.9**lag, abs=0.05)


def test_drifting_noise_is_the_same_in_one_window_and_step_by_step():
    single = ppo_explorer(0.4)
    steps = np.hstack([single.normals(LANES, 1) for _ in range(5)])
    np.testing.assert_array_equal(ppo_explorer(0.4).normals(LANES, 5), steps)


def test_the_drift_goes_on_in_the_next_round():
    first, second = ppo_explorer(1.0), ppo_explorer(1.0, seed=1)
    before = first.normals(LANES, 1).ravel()
    second.remember(first.memory())
    assert np.corrcoef(before, second.normals(LANES, 1).ravel())[0, 1] > 0.85


@pytest.mark.parametrize("algo", ["sac", "td3"])
def test_random_actions_drift_and_stay_uniform(algo):
    agent = build(f"algo={algo}", "env=pendulum", "algo.drift=0.5").learner
    explorer = started(agent.actor(agent.order(0)).explorer(np.random.default_rng(0)))
    first, second = (explorer.act(np.zeros((4000, 3)), LANES).extras["drawn"] for _ in range(2))
    shares = np.linspace(0.1, 0.9, 5)
    assert np.quantile(second, shares) == pytest.approx(2 * shares - 1, abs=0.05)
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] == pytest.approx(0.47, abs=0.05)


@pytest.mark.parametrize(
    ("pace", "overshoot", "expected"),
    [
        (1, 1, 1),
        (1, 0.1, 1),
        (0.5, 0.1, 0.6),
        (1, 2.25, 2 / 3),
        (1, 99, 0.5),
        (0.01, 9, SLOWEST_PACE),
    ],
)
def test_the_pace_by_hand(pace, overshoot, expected):
    assert next_pace(pace, overshoot) == pytest.approx(expected)


def test_a_rate_that_is_far_too_high_is_slowed_to_the_target():
    def last_divergence(target):
        texts = ["env=pendulum", "algo.steps=200", "algo.learning_rate=0.03"]
        learner = build("algo=ppo", *texts, f"algo.target_kl={target}")
        return np.median([learner.step()["train/kl"] for _ in range(20)][10:])

    assert last_divergence(0.002) < 0.005 < last_divergence("null")
