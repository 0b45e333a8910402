"""The compiled Hebbian network against the rule in plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlbench
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.hebbian import HebbianArchitecture, HebbianNetwork
from tests.helpers import BRIEF, build, train

TINY = ["env=pendulum", "preset=none", "model=hebbian", "model.hidden=[5]", "env.max_steps=15"]
TINY += ["algo=openes", "algo.population=4", "budget.iterations=3", *BRIEF]


def outputs_by_hand(widths, plasticity, genes, first, inputs):
    """Play one episode, in float64. Also return the largest weight that a rule has made."""
    weights, rules = [], []
    for shape in zip([widths[0] + 1, *widths[1:]], widths[1:], strict=False):
        own, first = np.split(first, [np.prod(shape)])
        rule, genes = np.split(genes, [5 * own.size])
        weights.append(own.reshape(shape).astype(float))
        rules.append(rule.reshape(5, *shape))
    outputs, largest = [], 0
    for observation in inputs:
        pre = np.append(observation, 1.0)
        for layer, (rate, a, b, c, d) in zip(weights, rules, strict=True):
            summed = pre @ layer
            post = np.tanh(summed)
            layer += plasticity * rate * (a * np.outer(pre, post) + b * pre[:, None] + c * post + d)
            largest = max(largest, abs(layer).max())
            layer /= max(abs(layer).max(), 1)
            pre = post
        outputs.append(summed)
    return np.array(outputs), largest


def random_network(widths, plasticity, members, rng):
    spec = {"type": "hebbian", "inputs": widths[0], "hidden": widths[1:-1], "outputs": widths[-1]}
    architecture = HebbianArchitecture(spec | {"plasticity": plasticity})
    arrays = architecture.buffers(int(rng.integers(100)))
    arrays["parameters"] = rng.uniform(-1, 1, (members, architecture.size())).astype("f4")
    return HebbianNetwork(architecture.network, arrays), arrays


@given(st.lists(st.integers(1, 35), min_size=2, max_size=4), st.sampled_from([0.01, 0.2]))
def test_each_step_is_the_rule_in_plain_numpy(widths, plasticity):
    rng = np.random.default_rng(widths)
    network, arrays = random_network(widths, plasticity, 3, rng)
    members = rng.integers(3, size=19)
    inputs = rng.normal(size=(5, 19, widths[0])).astype("f4")
    network.start(members)
    lanes = rng.permutation(19)
    found = np.array([network(rows[lanes], lanes).copy() for rows in inputs])
    for row, lane in enumerate(lanes):
        genes, first = arrays["parameters"][members[lane]], arrays["first_weights"]
        expected, _ = outputs_by_hand(widths, plasticity, genes, first, inputs[:, lane])
        np.testing.assert_allclose(found[:, row], expected, atol=5e-4)


def test_weights_stay_bounded_and_start_afresh_in_a_restarted_lane():
    rng = np.random.default_rng(0)
    network, arrays = random_network([3, 4, 2], 0.1, 1, rng)
    inputs = rng.normal(size=(60, 3)).astype("f4")
    genes, first = arrays["parameters"][0], arrays["first_weights"]
    expected, largest = outputs_by_hand([3, 4, 2], 0.1, genes, first, inputs)
    assert largest > 1.1
    assert 0.05 < abs(first).max() <= 0.1

    lanes = np.arange(2)
    network.start(np.zeros(2, int))
    for step, row in enumerate(inputs):
        if step == 30:
            network.restart(lanes[1:])
        outputs = network(np.array([row, inputs[step % 30]]), lanes)
        np.testing.assert_allclose(outputs, expected[[step, step % 30]], atol=1e-3)


def test_a_saved_policy_remembers_until_it_is_reset_and_seeds_another_run():
    run = train(*TINY, "run_dir=first")
    policy = rlbench.load_policy(run)
    seen = np.float32([0.6, 0.8, 1.0])
    actions = [policy.act(seen)[0] for _ in range(3)]
    assert len(set(actions)) == 3
    with pytest.raises(ValueError, match="remembers 1 episode"):
        policy.act_batch([seen, seen])
    policy.reset()
    assert [policy.act(seen)[0] for _ in range(3)] == actions

    start = build(*TINY, "model.init_from=first", "seed=7").policy()
    assert storage.encode(start) == storage.encode(storage.read(run.dir))


@pytest.mark.parametrize("algo", ["ppo", "sac", "neat"])
def test_only_a_search_over_its_rules_trains_it(algo):
    with pytest.raises(InputError, match="cannot train model=hebbian"):
        build(f"algo={algo}", "env=pendulum", "model=hebbian")
