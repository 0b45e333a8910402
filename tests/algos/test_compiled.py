"""Each learner's compiled update against its readable one, over whole iterations."""

import numpy as np
import pytest
import torch

from rlbench.algos.gradient.weights import Networks
from tests.helpers import build
from tests.tasks import QUICK

SPACES = ["env=gym", "env.entry_point=mine:Spaces", "model.hidden=[20,5]"]
MASKED = ["env.entry_point=tests.tasks:Masked"]
PER = ["algo.per=true", "algo.per_alpha=0"]  # so that rounding cannot change which rows are drawn
CASES = {
    "ddpg": ["algo.action_l2=0.3", "algo.value_max=3"],
    "ddpg twins": ["algo.twin_critics=true", "algo.target_noise=0.3", "model.activation=tanh"],
    "d4pg": [*PER, "algo.atoms=17", "algo.twin_critics=true", "algo.value_max=3"],
    "td3": [*PER, "algo.action_l2=0.3"],
    "sac": PER,
    "dqn": [*MASKED, "algo.double=false", "algo.huber_delta=0.5"],
    "dqn duelling": [*MASKED, "algo.duelling=true", *PER],
}


def gradients_and_metrics(case):
    """Of every Adam step, from weights that are large enough to saturate some outputs."""
    algo = case.split()[0]
    algorithm = build(
        f"algo={algo}", *SPACES, *QUICK[algo], *CASES[case], "algo.learning_rate=1e-5"
    )
    networks, gradients = algorithm.learner.networks, []
    for seed, flat in enumerate((networks.weights, networks.target_weights)):
        flat.add_(torch.from_numpy(np.random.default_rng(seed).normal(0, 0.4, len(flat))))
    for adam in networks.adams:
        adam.step = lambda rate, adam=adam, step=adam.step: (
            gradients.append(adam.gradient.clone()),
            step(rate),
        )
    metrics = [algorithm.step() for _ in range(2)][-1]
    return algorithm.learner.compiled, gradients, metrics


@pytest.mark.parametrize("case", CASES)
def test_the_compiled_update_equals_autograds(case, monkeypatch):
    compiled, gradients, metrics = gradients_and_metrics(case)
    monkeypatch.setattr(Networks, "compilable", False)
    none, expected, expected_metrics = gradients_and_metrics(case)

    assert compiled and not none and len(expected) > 15
    for own, reference in zip(gradients, expected, strict=True):
        assert (own - reference).norm() < 2e-3 * reference.norm()
    assert metrics == pytest.approx(expected_metrics, rel=2e-3, abs=1e-4)
