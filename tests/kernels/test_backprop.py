import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.gradient.modules import Free, Perceptron
from rlbench.algos.gradient.weights import Networks
from rlbench.kernels import matrix
from rlbench.kernels.backprop import gather
from rlbench.kernels.matrix import Matrix, pointer
from rlbench.kernels.optimisers import AdamArrays, adam_step


def _size(inputs):
    """Of weights whose outputs stay near 1."""
    return min(0.4, 1.5 / inputs**0.5)


@given(
    st.lists(st.integers(1, 21) | st.sampled_from([32, 70, 81]), min_size=2, max_size=4),
    st.lists(st.integers(1, 70) | st.just(150), min_size=2, max_size=2),
    st.sampled_from(["relu", "tanh"]),
)
def test_both_passes_equal_autograds(widths, batches, activation):
    rng = np.random.default_rng(0)
    module = Perceptron(widths, activation, lambda i, o, _: rng.normal(0, _size(i), (i + 1, o)))
    networks = Networks([[module]], "cpu")
    compiled = networks.on_arrays(module)
    for rows in batches:
        x, pull = (rng.standard_normal((rows, n), "f4") for n in (widths[0], widths[-1]))
        inputs = torch.tensor(x, requires_grad=True)
        networks.gradient.zero_()
        (outputs := module(inputs)).backward(torch.tensor(pull))
        expected = networks.gradient.clone()
        networks.gradient.fill_(np.nan)

        np.testing.assert_allclose(compiled(x[:, :1], x[:, 1:]), outputs.detach(), atol=1e-4)
        np.testing.assert_allclose(compiled.input_gradient(pull), inputs.grad, atol=3e-4)
        compiled.backward(pull)
        np.testing.assert_allclose(networks.gradient, expected, atol=2e-3)


@given(st.integers(1, 20), st.lists(st.integers(0, 29), max_size=40))
def test_rows_of_a_table_become_lines(columns, rows):
    table = np.arange(30 * columns, dtype="f4").reshape(30, columns)
    lines, expected = np.full((2, 21, 48), -1, "f4")
    gather(table, np.array(rows, int), lines)
    expected[:columns, : len(rows)] = table[rows].T
    np.testing.assert_array_equal(lines, expected)


def test_the_tiles_of_any_cpu_give_the_same_product(monkeypatch):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((17, 5), "f4"), rng.standard_normal((5, 144), "f4")

    def product(left, right, result):
        operands = Matrix(pointer(left, 0), 5, 1), Matrix(pointer(right, 0), 144, 1)
        target = Matrix(pointer(result, 0), 144, 1)
        matrix.multiply(operands[0], operands[1], target, (17, 5, 144), matrix.ADDED, target.first)

    results = np.ones((2, 17, 144), "f4")
    for widest, result in zip((1, 4), results, strict=True):
        monkeypatch.setattr(matrix, "WIDEST", widest)
        numba.njit(product)(left, right, result)
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], left @ right + 1, atol=1e-5)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("penalty", [False, True], ids=["plain", "gradient penalty"])
def test_the_autograd_function_serves_any_loss(activation, penalty):
    rng = np.random.default_rng(0)
    module = Perceptron([3, 9, 3], activation, lambda i, o, _: rng.normal(0, 0.4, (i + 1, o)))
    inputs = torch.tensor(rng.standard_normal((7, 3), "f4"), requires_grad=True)

    def gradients(compiled):
        module.compiled = compiled
        outputs = module(module(inputs))
        assert ("CompiledPass" in outputs.grad_fn.name()) == compiled
        loss = outputs.square().sum() + module(inputs[:2, :1], inputs[:2, 1:]).sum()
        if penalty:
            loss = torch.autograd.grad(loss, inputs, create_graph=True)[0].square().sum()
        return torch.autograd.grad(loss, [inputs, *module.parameters()])

    torch.testing.assert_close(gradients(True), gradients(False), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("beta1", [0.9, 0.0])
@pytest.mark.parametrize("path", ["kernel", "any device"])
def test_adam_equals_torchs(path, beta1):
    rng, plain = np.random.default_rng(0), torch.zeros(37, requires_grad=True)
    (adam,) = Networks([[Free([0.0] * 37)]], "cpu").adams
    reference = torch.optim.Adam([plain], 0.1, (beta1, 0.999))
    if path == "any device":
        adam.arrays = None
    for _ in range(20):
        plain.grad = torch.tensor(
            rng.standard_normal(37, "f4") * np.logspace(-9, 3, 37, dtype="f4")
        )
        adam.gradient.copy_(plain.grad)
        adam.step(0.1, beta1)
        reference.step()
    torch.testing.assert_close(adam.weights, plain.detach(), atol=1e-5, rtol=0)


def test_a_half_written_shared_adam_takes_no_huge_step():
    weights, state = np.zeros(1, "f4"), np.float32([0.1, 0, 0])  # A Hogwild worker came this far.
    adam_step(AdamArrays(weights, np.zeros(1, "f4"), state), 1e-3, 0.9)
    assert 0 < abs(weights[0]) < 1e-2
