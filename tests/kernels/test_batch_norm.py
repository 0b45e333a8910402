"""The kernels of a perceptron with batch norm against its module, and that against torch's."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.gradient.compiled_pass import plain_pass
from rlbench.algos.gradient.modules import Perceptron, uniform
from rlbench.algos.gradient.normalised import NormalisedPerceptron
from rlbench.algos.gradient.weights import Networks
from rlbench.kernels import batch_norm
from rlbench.kernels.softmax import softmax_with_means

WIDTHS = st.lists(st.integers(1, 21) | st.sampled_from([32, 70]), min_size=2, max_size=4)
ACTIVATIONS = st.sampled_from(["relu", "tanh"])


def trained(widths, activation):
    """A module whose every parameter has left its start, and the `Networks` that hold it."""
    rng = np.random.default_rng(0)
    module = NormalisedPerceptron(widths, activation, uniform(rng))
    networks = Networks([[module]], "cpu")
    networks.weights.add_(torch.from_numpy(rng.uniform(-0.3, 0.3, len(networks.weights))))
    return module, networks


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "f4")


@given(WIDTHS, ACTIVATIONS, st.integers(2, 70) | st.just(150), st.data())
def test_both_passes_and_the_running_statistics_equal_the_modules(widths, activation, rows, data):
    first = data.draw(st.integers(0, rows - 1))
    wanted = slice(first, data.draw(st.integers(first + 1, rows)))
    inputs = 3 * normal(rows, widths[0]) + 10
    pull = normal(rows, widths[-1])[wanted]
    module, expected = trained(widths, activation)
    outputs = module.train()(torch.tensor(inputs), batch_statistics=True)[wanted]
    outputs.backward(torch.tensor(pull))

    twin, networks = trained(widths, activation)
    arrays = networks.on_arrays(twin)
    passes = batch_norm.BatchPasses(widths, rows)
    passes.forward(arrays, -inputs, slice(None), learning=False)  # It must leave no trace.
    passes.backward(normal(rows, widths[-1]))
    found = passes.forward(arrays, inputs, wanted, learning=True)
    np.testing.assert_allclose(found, outputs.detach(), atol=1e-3)
    passes.backward(pull)
    assert (networks.gradient - expected.gradient).norm() <= 2e-3 * expected.gradient.norm()
    np.testing.assert_allclose(networks.weights, expected.weights, atol=1e-4)


@given(WIDTHS, ACTIVATIONS)
def test_the_folded_perceptron_equals_the_module_under_its_running_statistics(widths, activation):
    module, _ = trained(widths, activation)
    plain = Perceptron(widths, activation, uniform(np.random.default_rng(0)))
    torch.nn.utils.vector_to_parameters(torch.tensor(module.folded()), plain.parameters())
    inputs = torch.tensor(normal(9, widths[0]))
    outputs = plain_pass(inputs, list(plain.layers), activation)
    torch.testing.assert_close(outputs, module(inputs), atol=1e-4, rtol=1e-4)


@given(WIDTHS)
def test_each_units_weights_get_length_one_and_nothing_else_moves(widths):
    module, expected = trained(widths, "relu")
    module.normalise_weights()
    for layer in module.layers:
        np.testing.assert_allclose(layer.detach().square().sum(0), 1, atol=1e-5)
    twin, networks = trained(widths, "relu")
    arrays = networks.on_arrays(twin)
    batch_norm.normalise_weights(arrays.widths, arrays.weights.matrices)
    np.testing.assert_allclose(networks.weights, expected.weights, atol=1e-6)


def test_the_module_normalises_as_torchs_own_batch_norm_does():
    module, _ = trained([3, 5, 2], "relu")
    inputs = torch.tensor(normal(20, 3))

    def norm(x, scales, epsilon):
        return torch.nn.functional.batch_norm(x, None, None, scales, training=True, eps=epsilon)

    hidden = norm(inputs, module.scales[:3], batch_norm.INPUT_EPSILON) @ module.layers[0]
    hidden = norm(hidden, module.scales[3:], batch_norm.EPSILON)
    expected = (hidden + module.shifts[:5]).relu() @ module.layers[1] + module.shifts[5:]
    torch.testing.assert_close(module(inputs, batch_statistics=True), expected)


@given(st.integers(2, 60), st.integers(1, 40), st.sampled_from([0.1, 5, 300]))
def test_the_softmax_of_lines_equals_torchs(atoms, rows, spread):
    logits = spread * normal(atoms, 48)
    support = np.linspace(-6, 9, atoms, dtype="f4")
    expected = torch.tensor(logits[:, :rows]).softmax(0).numpy()
    mass, means = softmax_with_means(logits, rows, support)
    np.testing.assert_allclose(mass, expected, rtol=3e-5, atol=1e-12)
    np.testing.assert_allclose(means, support @ expected, atol=1e-4)
