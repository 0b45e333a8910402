"""The learners' targets and losses, against values worked by hand."""

import math

import numpy as np
import pytest
import torch

from rlbench.algos.off_policy import heads
from rlbench.algos.off_policy.batch import Batch
from rlbench.algos.off_policy.compiled.heads import compiled
from rlbench.algos.off_policy.deterministic import saturation, smoothed
from rlbench.algos.off_policy.sac import squashed_sample
from tests.helpers import build

T = torch.tensor
LINEAR = ["env=gym", "model=linear", "env.entry_point=tests.tasks:Side"]


def linear(algo, *networks, changes=(), targets=None):
    """A learner without hidden layers. Each network is listed as its weights, then its biases."""
    critic = [] if algo == "dqn" else ["algo.critic_hidden=[]"]
    learner = build(f"algo={algo}", *LINEAR, *critic, *changes).learner
    learner.networks.weights.copy_(T(np.concatenate(networks)))
    learner.networks.target_weights.copy_(T(np.concatenate(targets or networks)))
    return learner


def batch(actions=None, allowed=None):
    """Twice from s = 1 to s' = 2, with a reward of 1 and a discount of a half."""
    ones = torch.ones(2)
    return Batch(ones[:, None], actions, ones, 0.5 * ones, 2 * ones[:, None], ones, allowed)


@pytest.mark.parametrize(
    ("returns", "discount", "expected", "clipped"),
    [
        (0.0, 1.0, [0.2, 0.3, 0.5], 0),  # every atom lands on an atom
        (0.5, 1.0, [0.1, 0.25, 0.65], 0.5),
        (0.0, 0.5, [0.1, 0.65, 0.25], 0),
        (0.25, 0.0, [0, 0.75, 0.25], 0),  # a termination
        (9.0, 1.0, [0, 0, 1], 1),  # off the support
        (-9.0, 0.5, [1, 0, 0], 1),
    ],
)
def test_the_categorical_projection(returns, discount, expected, clipped):
    head = heads.Categorical(-1, 1, 3, "cpu")
    given = T([[0.2, 0.3, 0.5]]).log(), T([returns]), T([discount])
    for own, arguments in ((head, given), (compiled(head), [part.numpy() for part in given])):
        assert own.target(*arguments)[0].tolist() == pytest.approx(expected)
        assert own.metrics() == pytest.approx(
            {"edge_mass": 1 - expected[1], "clipped_mass": clipped}
        )


def test_target_noise_is_scaled_and_clipped_twice():
    noisy = smoothed(T([0.0, 0.1, 0.1, 0.9]), T([1, -9, 9, 2]), sigma=0.2, limit=0.5)
    assert noisy.tolist() == pytest.approx([0.2, -0.4, 0.6, 1.0])


def test_only_saturated_outputs_cost():
    assert saturation(T([-5.0, -2, 0.5, 3])).tolist() == [-3, 0, 0, 1]


@pytest.mark.parametrize("algo", ["ddpg", "td3"])
def test_the_target_takes_the_lower_critic_at_a_noisy_action(algo):
    changes = ["algo.target_noise=0.2", *["algo.twin_critics=true"] * (algo == "ddpg")]
    # μ = 0, Q1 = s + 10a, Q2 = s - 10a + 5
    learner = linear(algo, [0.0, 0], [1, 10, 0], [1, -10, 5], changes=changes)
    learner.prepare()
    # The actions are 0.2 and 0.5, so Q1 is 4 and 7, and Q2 is 5 and 2.
    target = learner.td_target(batch(), T([[1.0], [9.0]]))
    assert target.tolist() == pytest.approx([1 + 0.5 * 4, 1 + 0.5 * 2])


@pytest.mark.parametrize(
    ("mean", "noise", "action", "log_pi"),
    [  # σ = 1, and log √2π = 0.918939
        (0.0, 0.0, 0.0, -0.918939),
        (math.log(3) / 2 - 1, 1.0, 0.5, -0.918939 - 0.5 - math.log(1 - 0.25)),
        (50.0, 0.0, 1.0, -0.918939 + 100 - math.log(4)),  # where 1 - a² is 0 in floats
    ],
)
def test_the_squashed_log_probability(mean, noise, action, log_pi):
    actions, log_pis = squashed_sample(T([[mean, mean, 1.0, 1.0]]), T([[noise, noise]]))
    assert actions[0].tolist() == pytest.approx([action, action])
    assert log_pis.item() == pytest.approx(2 * log_pi, abs=1e-4)


def test_sacs_target_and_temperature():
    # μ = 0, σ = 1, Q1 = s, Q2 = 3, α = 2
    learner = linear("sac", [0.0, 0, 0, 1], [1, 0, 0], [0, 0, 3], [math.log(2)])
    target = learner.td_target(batch(), torch.zeros(2, 1))
    assert target.tolist() == pytest.approx([1 + 0.5 * (2 + 2 * 0.918939)] * 2)
    assert learner.actor_gradient(torch.ones(2, 1), torch.zeros(2, 1)) == pytest.approx(0.918939)
    learner.learn(batch(torch.zeros(2, 1)), np.random.default_rng(0))
    assert learner.temperature < 2  # The entropy is above its target of -1.


@pytest.mark.parametrize(("double", "expected"), [(False, [5.0, 3.0]), (True, [3.0, 3.0])])
def test_dqns_target_and_huber_loss(double, expected):
    # Q = (5s, 4.5s), Q' = (2s, 4s). The second row may not take the second action next.
    changes = ["env.kwargs.does=discrete", f"algo.double={double}", "algo.huber_delta=1"]
    learner = linear("dqn", [5.0, 4.5, 0, 0], changes=changes, targets=[[2.0, 4, 0, 0]])
    steps = batch(T([1, 0]), T([[True, True], [True, False]]))
    assert learner.td_target(steps).tolist() == expected
    assert learner.q_gradient(steps).errors.tolist() == [abs(4.5 - expected[0]), 2]
    # Each error is clipped to [-1, 1], and the mean halves it.
    assert learner.networks.gradient.tolist()[:2] == [0.5, 0.5 if double else -0.25]


def test_a_duelling_head():
    learner = linear("dqn", [0.0] * 6, changes=["env.kwargs.does=discrete", "algo.duelling=true"])
    assert learner.q_values(T([[1.0, 3, 10]])).tolist() == [[9, 11]]
    assert learner.policy().arrays["parameters"].shape == (1, 4)
