"""Each off-policy learner's compiled twin against its torch losses, over whole iterations."""

import numpy as np
import pytest
import torch

from rlbench.algos.gradient.fine_tuning import FineTuning
from rlbench.algos.off_policy.agent import Agent
from tests.helpers import build
from tests.tasks import QUICK

SPACES = ["env=gym", "env.entry_point=mine:Spaces", "model.hidden=[20,5]"]
MASKED = ["env.entry_point=tests.tasks:Masked"]
CASES = {
    "ddpg": ["algo.action_l2=0.3", "algo.value_max=3", "model.activation=tanh"],
    "d4pg": ["algo.atoms=17", "algo.value_max=3"],
    "td3": ["algo.action_l2=0.3"],
    "td3 categorical": ["algo.critic=categorical", "algo.atoms=17"],
    "sac": ["algo.n_step=3", "algo.temperature=0.5"],
    "sac in chunks": [
        *("algo.batch_size=141", "model.hidden=[35]", "algo.critic_hidden=[17,9]"),
        *("model.activation=tanh", "algo.learn_temperature=false"),
    ],
    "xqc": ["algo.n_step=3", "algo.temperature=0.5", "algo.critic_hidden=[17,9]"],
    "dqn": [*MASKED, "algo.double=false", "algo.huber_delta=0.5"],
    "dqn duelling": [*MASKED, "algo.duelling=true"],
}


def built(case, *changes):
    algo = case.split()[0]
    rest = ["algo.learning_rate=1e-5", "algo.per=false", *changes]
    return build(f"algo={algo}", *SPACES, *QUICK[algo], *CASES[case], *rest)


def gradients_and_metrics(algorithm):
    """Of every Adam in every update, from weights that are large enough to saturate outputs."""
    agent, gradients = algorithm.learner, []
    networks, update = agent.learner.networks, agent.update
    for seed, flat in enumerate((networks.weights, networks.target_weights)):
        flat.add_(torch.from_numpy(np.random.default_rng(seed).normal(0, 0.4, len(flat))))

    def recorded(*arguments):
        update(*arguments)
        gradients.extend(adam.gradient.clone() for adam in networks.adams)

    agent.updates_at_once, agent.update = 1, recorded
    metrics = [algorithm.step() for _ in range(2)][-1]
    return gradients, metrics


@pytest.mark.parametrize("case", CASES)
def test_the_twin_equals_autograd_under_uneven_importance_weights(case, monkeypatch):
    def weighted(agent, replay, rows, _, rng, update=Agent.update):
        update(agent, replay, rows, np.linspace(0, 1, len(rows), dtype="f4"), rng)

    monkeypatch.setattr(Agent, "update", weighted)
    compiled, plain = built(case), built(case, "algo.compiled=false")
    learner = compiled.learner.learner
    assert plain.learner.learner.compiled_twin is None
    digest, learner.compiled_twin = learner.TWIN.digest(learner), learner.TWIN(learner)

    gradients, metrics = gradients_and_metrics(compiled)
    expected, expected_metrics = gradients_and_metrics(plain)
    assert len(expected) > 15
    for own, reference in zip(gradients, expected, strict=True):
        assert (own - reference).norm() <= 2e-3 * reference.norm()
    assert metrics == pytest.approx(expected_metrics, rel=2e-3, abs=1e-4)
    assert digest in learner.TWIN.TESTED, "The twin still agrees: put this digest in its TESTED."
    learner.choose_twin()
    assert learner.compiled_twin


@pytest.mark.parametrize(
    ("algo", "hold"), [("sac", 0), ("sac", 1), ("xqc", 0)], ids=["sac", "fine-tuning", "xqc"]
)
def test_a_run_of_updates_moves_all_weights_as_autograd_does(algo, hold):
    moves = []
    for compiled in (True, False):
        algorithm = built(algo, "algo.learning_rate=1e-3", f"algo.compiled={compiled}")
        learner = algorithm.learner.learner
        learner.fine_tuning = FineTuning(hold)
        parts = [
            *(adam.weights for adam in learner.networks.adams),
            learner.networks.target_weights,
        ]
        starts = [part.clone() for part in parts]
        while learner.updates < 20:
            algorithm.step()
        assert bool(learner.compiled_twin) == compiled and algorithm.learner.updates_at_once > 20
        moves.append([part - start for part, start in zip(parts, starts, strict=True)])
    for own, reference in zip(*moves, strict=True):
        assert (own - reference).norm() < 2e-3 * reference.norm()
