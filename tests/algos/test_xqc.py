"""XQC's target, its constraints and its saved policy. `test_compiled.py` tests its twin."""

import math

import numpy as np
import pytest
import torch

from rlbench.algos.off_policy.batch import Batch
from rlbench.errors import InputError
from tests.helpers import build, train
from tests.tasks import side

SMALL = [*side("xqc"), "model.hidden=[16]"]


def test_the_target_shifts_the_lower_critics_distribution_by_reward_and_entropy():
    learner = build(*SMALL, "algo.atoms=5", "algo.temperature=2").learner.learner
    learner.head.set_range(-2, 2)
    learner.sample = lambda inputs: (torch.zeros(2, 1), torch.tensor([0.0, -0.5]))
    for critic, value in zip(learner.target_critics, (2, -1), strict=True):
        critic.layers[-1].zero_()
        critic.shifts[-5:] = 50 * (learner.head.support == value)
    ones = torch.ones(2)
    inputs = ones[:, None]
    batch = Batch(inputs, inputs, ones, ones / 2, inputs, ones, torch.tensor([0, 0.125]))

    # 1 + ½ (-1) = 0.5, and 1 + 2 × 0.125 + ½ (-1 + 2 × 0.5) = 1.25
    expected = [[0, 0, 0.5, 0.5, 0], [0, 0, 0, 0.75, 0.25]]
    np.testing.assert_allclose(learner.target(batch).detach(), expected, atol=1e-5)


@pytest.mark.parametrize("compiled", [True, False])
def test_updates_leave_weights_of_length_one_and_an_actor_that_plays_as_it_learned(compiled):
    algorithm = build(*SMALL, f"algo.compiled={compiled}", "algo.averaged_updates=1")
    learner = algorithm.learner.learner
    while not learner.updates:
        algorithm.step()
    for network in (learner.actor, *learner.critics):
        assert (network.variances != 1).all()
        for layer in network.layers:
            np.testing.assert_allclose(layer.detach().norm(dim=0), 1, atol=1e-5)

    inputs = np.linspace(-1, 1, 7, dtype="f4")[:, None]
    for data in (learner.policy(), learner.acting_policy()):
        policy = data.build()
        policy.start(np.zeros(7, int))
        outputs = policy.outputs(inputs, np.arange(7))[:, :2]
        np.testing.assert_allclose(outputs, learner.actor(torch.tensor(inputs)).detach(), atol=1e-4)


def test_the_rate_falls_to_a_floor():
    learner = build(*SMALL, "algo.learning_rate=1", "algo.decay_updates=10").learner.learner
    rates = []
    for learner.updates in (0, 10, 30, 10**6):
        rates.append(learner._rate())
    assert rates == [1, 0.5, 0.25, 0.05]
    assert math.isclose(build(*SMALL, "algo.decay_updates=null").learner.learner._rate(), 0.005)


def test_sac_can_go_on_from_its_policy_and_it_cannot():
    run = train(*SMALL)
    start = f"model.init_from={run.dir}"
    tuned = train(*side("sac"), "model.hidden=[16]", start, "budget.iterations=1")
    assert run.result["return_mean"] == tuned.result["return_mean"] == 4
    with pytest.raises(InputError, match="xqc cannot start from a saved policy"):
        train(*SMALL, start)


@pytest.mark.slow
def test_hogwilds_workers_share_the_running_statistics_and_the_average():
    assert train(*SMALL, "algo.topology=hogwild").result["return_mean"] == 4
