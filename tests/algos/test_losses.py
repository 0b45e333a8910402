"""The off-policy learners' targets and losses, against values worked by hand."""

import math

import numpy as np
import pytest
import torch

from rlbench.algos.off_policy.batch import Batch
from rlbench.algos.off_policy.compiled.heads import compiled_head
from rlbench.algos.off_policy.exploration import squashed_draw
from rlbench.algos.off_policy.heads import Categorical
from rlbench.policies.distributions import SquashedGaussian
from tests.helpers import build

T = torch.tensor
LINEAR = ["env=gym", "model=linear", "env.entry_point=tests.tasks:Side", "algo.compiled=false"]
DISCRETE = "env.kwargs.does=discrete"
LOG_ROOT_TAU = 0.918939


def linear(algo, *networks, changes=(), targets=None, noise=(0.0, 0.0)):
    """A learner without hidden layers. Each network is listed as its weights, then its biases."""
    critic = ["algo.duelling=false"] if algo == "dqn" else ["algo.critic_hidden=[]"]
    learner = build(f"algo={algo}", *LINEAR, *critic, *changes).learner.learner
    learner.networks.weights.copy_(T(np.concatenate(networks)))
    learner.networks.target_weights.copy_(T(np.concatenate(targets or networks)))
    learner.gaussian = lambda shape: np.float32(noise).reshape(shape)
    return learner


def batch(**changes):
    """Twice from s = 1 to s' = 2 by the action 0, with a reward of 1 and a discount of a half."""
    ones, zeros = torch.ones(2), torch.zeros(2)
    steps = Batch(ones[:, None], zeros[:, None], ones, 0.5 * ones, 2 * ones[:, None], ones, zeros)
    return steps._replace(**changes)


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
    given = T([[0.2, 0.3, 0.5]]).log(), T([returns]), T([discount])
    for compiled in (False, True):
        head = Categorical(3, "cpu")
        head.set_range(-1, 1)
        if compiled:
            target = compiled_head(head).target(*(part.numpy() for part in given))
        else:
            target = head.target(*given)
        assert target[0].tolist() == pytest.approx(expected)
        assert head.metrics() == pytest.approx(
            {"edge_mass": 1 - expected[1], "clipped_mass": clipped}
        )


def test_ddpgs_target_is_the_target_critic_at_the_target_actors_action():
    # μ' = tanh⁻¹(0.5), Q' = s + 10a
    learner = linear("ddpg", [0.0, 0], [0, 0, 0], targets=[[0, math.atanh(0.5)], [1, 10, 0]])
    assert learner.target(batch()).tolist() == pytest.approx([1 + 0.5 * 7] * 2)


@pytest.mark.parametrize(
    ("action", "noise", "values"),
    [
        (0.0, (1, 9), (4, 2)),  # The actions are 0.2 and 0.5, so Q1 is 4 and 7, and Q2 is 5 and 2.
        (0.9, (-9, 2), (3, -3)),  # They are 0.4 and 1.
    ],
)
def test_td3s_target_takes_the_lower_critic_at_a_twice_clipped_action(action, noise, values):
    # Q1 = s + 10a, Q2 = s - 10a + 5
    learner = linear("td3", [0, math.atanh(action)], [1, 10, 0], [1, -10, 5], noise=noise)
    expected = [1 + 0.5 * value for value in values]
    assert learner.target(batch()).tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("output", "excess"), [(-5.0, 3), (2.0, 0), (0.5, 0), (3.0, 1)])
def test_the_actor_pays_for_large_actions_and_only_for_saturated_outputs(output, excess):
    changes = ["algo.action_l2=3", "algo.saturation_cost=0.5"]
    learner = linear("ddpg", [0, output], [0, 2, 1], changes=changes)  # Q = 2a + 1
    action = math.tanh(output)
    expected = 3 * action**2 + 0.5 * excess**2 - (2 * action + 1)
    assert learner.actor_loss(batch()).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("mean", "noise", "action", "log_pi"),
    [  # σ = 1, and log √2π = 0.918939
        (0.0, 0.0, 0.0, -0.918939),
        (math.log(3) / 2 - 1, 1.0, 0.5, -0.918939 - 0.5 - math.log(1 - 0.25)),
        (50.0, 0.0, 1.0, -0.918939 + 100 - math.log(4)),  # where 1 - a² is 0 in floats
    ],
)
def test_the_squashed_log_probability(mean, noise, action, log_pi):
    outputs, noises = T([[mean, mean, 1.0, 1.0]]), T([[noise, noise]])
    on_arrays = squashed_draw(outputs.numpy(), noises.numpy())
    for actions, log_pis in (on_arrays, SquashedGaussian(2).draw_tensors(outputs, noises)):
        assert actions[0].tolist() == pytest.approx([action, action])
        assert log_pis.item() == pytest.approx(2 * log_pi, abs=1e-4)


def test_sacs_target_and_temperature():
    # μ = 0, σ = 1, Q1 = s, Q2 = 3, α = 2
    learner = linear("sac", [0.0, 0, 0, 1], [1, 0, 0], [0, 0, 3], [math.log(2)])
    one_step = 1 + 0.5 * (2 + 2 * LOG_ROOT_TAU)
    target = learner.target(batch(entropies=T([0.0, 3])))
    assert target.tolist() == pytest.approx([one_step, one_step + 2 * 3])
    assert learner.actor_loss(batch()).item() == pytest.approx(-2 * LOG_ROOT_TAU - 1)
    learner.update(batch())
    assert learner.entropy == pytest.approx(LOG_ROOT_TAU)
    assert learner.temperature < 2  # The entropy is above its target of -1.


def test_sacs_n_step_batch_holds_the_entropy_of_the_steps_between():
    counter = ["env=gym", "env.entry_point=mine:Counter", "env.kwargs.terminates=true"]
    rest = ["algo.episodes=8", "algo.n_step=3", "algo.gamma=0.5", "algo.warmup_steps=1"]
    algorithm, batches = build("algo=sac", *counter, *rest, "algo.compiled=false"), []
    learner = algorithm.learner.learner
    learner.target = lambda steps: batches.append(steps) or steps.rewards
    algorithm.step()  # Its episodes have three steps, of uniform actions.
    entropy = learner.distribution.size * math.log(2)
    times = batches[0].inputs[:, 0].unique(return_inverse=True)[1]
    expected = entropy * T([0.5 + 0.25, 0.5, 0])[times]
    torch.testing.assert_close(batches[0].entropies, expected)


@pytest.mark.parametrize(("double", "expected"), [(False, [5.0, 3.0]), (True, [3.0, 3.0])])
def test_dqns_target_and_huber_loss(double, expected):
    # Q = (5s, 4.5s), Q' = (2s, 4s). The second row may not take the second action next.
    changes = [DISCRETE, f"algo.double={double}", "algo.huber_delta=1"]
    learner = linear("dqn", [5.0, 4.5, 0, 0], changes=changes, targets=[[2.0, 4, 0, 0]])
    steps = batch(actions=T([1, 0]), next_allowed=T([[True, True], [True, False]]))
    assert learner.target(steps).tolist() == expected
    assert learner.update(steps).errors.tolist() == [abs(4.5 - expected[0]), 2]
    # Each error is clipped to [-1, 1], and the mean halves it.
    assert learner.networks.gradient.tolist()[:2] == [0.5, 0.5 if double else -0.25]


def test_a_duelling_head():
    learner = linear("dqn", [0.0] * 6, changes=[DISCRETE, "algo.duelling=true"])
    assert learner.q_values(T([[1.0, 3, 10]])).tolist() == [[9, 11]]
    assert learner.policy().arrays["parameters"].shape == (1, 4)


@pytest.mark.parametrize(
    ("algo", "size", "changes", "row_losses"),
    [  # Every value is 0, and the targets are 1 and 3.
        ("ddpg", 5, [], (1, 9)),
        ("td3", 8, [], (2, 18)),
        ("sac", 11, [], (1, 9)),
        ("dqn", 4, [DISCRETE, "algo.huber_delta=2"], (0.5, 4)),
        ("d4pg", 14, ["algo.atoms=4"], (math.log(4), math.log(4))),
    ],
)
def test_importance_weights_weigh_each_rows_loss(algo, size, changes, row_losses):
    learner = linear(algo, np.zeros(size), changes=changes)
    steps = batch(rewards=T([1.0, 3]), discounts=torch.zeros(2), weights=T([0.2, 0.6]))
    if algo == "dqn":
        loss = learner.loss(steps._replace(actions=T([0, 1])))
    else:
        loss = learner.critic_loss(steps)
    assert loss.item() == pytest.approx((0.2 * row_losses[0] + 0.6 * row_losses[1]) / 2)
