import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiDiscrete
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rlbench.envs.batch import View
from rlbench.kernels.dense import Dense
from rlbench.policies import mlp, torch_network
from rlbench.policies.actions import ActionMap
from rlbench.policies.wires import Wires
from rlbench.policies.world_model.frames import reduce_frames

sizes = st.integers(1, 70)
seeds = st.integers(0, 2**32)
ACTIVATIONS = {"identity": lambda x: x, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


@given(sizes, sizes, st.integers(1, 20), st.sampled_from(list(ACTIVATIONS)), seeds)
def test_dense_matches_numpy_whatever_the_batch(inputs, outputs, rows, activation, seed):
    rng = np.random.default_rng(seed)
    weights, x = (
        rng.normal(size=(3, inputs + 1, outputs)),
        rng.normal(size=(rows, inputs)).astype("f4"),
    )
    members, layer = np.sort(rng.integers(3, size=rows)), Dense(weights, activation)
    result = layer(x, members).copy()
    expected = np.einsum("ri,rio->ro", x, weights[members, :-1]) + weights[members, -1]
    np.testing.assert_allclose(result[:, :outputs], ACTIVATIONS[activation](expected), atol=5e-5)
    assert not result[:, outputs:].any()
    np.testing.assert_array_equal(layer(x[-1:], members[-1:]), result[-1:])


@pytest.mark.parametrize(
    ("widths", "activation"),
    [([3, 16, 1], "tanh"), ([17, 6], "tanh"), ([24, 43, 40, 5], "tanh"), ([5, 70, 9], "relu")],
)
def test_packs_and_rows_have_the_bits_of_layer_by_layer(widths, activation):
    rng = np.random.default_rng(0)
    inputs, *hidden, outputs = widths
    spec = {"type": "mlp", "inputs": inputs, "hidden": hidden, "outputs": outputs}
    spec["activation"] = activation
    parameters = rng.normal(size=(3, mlp.parameter_count(spec))).astype("f4")
    network = mlp.MLP(spec, {"parameters": parameters})
    members = np.repeat([0, 1, 2, 0, 2], [21, 3, 40, 1, 15])  # Three of five packs have one member.
    lanes = np.arange(80)
    x = rng.normal(size=(80, inputs)).astype("f4")
    network.start(members)
    packs = x.reshape(5, 16, inputs).swapaxes(1, 2).copy()
    wires = Wires(packs, np.zeros((5, outputs, 16), "f4"), lanes, packed=True)
    network.bind(wires)(80)
    by_rows = network(x, lanes)
    for layer in network.layers:
        x = layer(x, members)
    np.testing.assert_array_equal(by_rows, x[:, :outputs])
    np.testing.assert_array_equal(wires.outputs.swapaxes(1, 2).reshape(80, -1), by_rows)


def test_an_rnn_remembers_per_lane():
    spec = {"type": "rnn", "inputs": 2, "hidden": [3], "outputs": 1, "activation": "tanh"}
    rng = np.random.default_rng(0)
    parameters = rng.normal(size=(2, 22)).astype("f4")
    network, memory = mlp.MLP(spec, {"parameters": parameters}), np.zeros(3)
    network.start(np.array([0, 1, 1]))
    first, last = parameters[1, :18].reshape(6, 3), parameters[1, 18:]
    for lanes in ([0, 1, 2], [1, 2], [2]):
        x = rng.normal(size=(len(lanes), 2)).astype("f4")
        memory = np.tanh(np.r_[x[-1], memory, 1] @ first)
        assert network(x, np.array(lanes))[-1, 0] == pytest.approx(
            np.r_[memory, 1] @ last, abs=1e-4
        )


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "cnn", "channels": [2, 3], "hidden": [4], "activation": "relu"},
        {"type": "torch", "target": "tests.mine.network", "kwargs": {"width": 3}},
    ],
)
def test_a_population_of_modules_equals_each_by_itself(spec):
    spec = spec | {"inputs": 360, "outputs": 2, "shape": [10, 12, 3]}
    parameters = np.array([torch_network.initial_parameters(spec, seed) for seed in range(3)], "f4")
    network = torch_network.TorchNetwork(spec, {"parameters": parameters})
    members = np.array([0, 0, 1, 2, 2, 2])
    network.start(members)
    for lanes in (np.arange(6), np.array([1, 3, 5])):
        x = np.random.default_rng(0).random((len(lanes), 360), dtype="f4")
        modules = [torch_network.build_module(spec, int(member)) for member in members[lanes]]
        expected = [
            m(torch.from_numpy(row[None]))[0].detach() for m, row in zip(modules, x, strict=True)
        ]
        np.testing.assert_allclose(
            network(x, lanes), np.array([e.numpy() for e in expected]), atol=1e-5
        )


def test_outputs_span_the_bounds_and_a_brake_rests_at_zero():
    fit = ActionMap(Box(np.float32([-1, 0, 0]), np.float32([3, 1, 1])), one_sided=[2])
    outputs = np.float32([[0, 0, 0], [-30, -30, -1], [30, 30, 30]])
    np.testing.assert_allclose(fit(outputs), [[1, 0.5, 0], [-1, 0, 0], [3, 1, 1]])


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), seeds)
def test_choices_are_numpys_argmax_with_ties_and_nan(options, seed):
    outputs = np.random.default_rng(seed).choice([0, 1, 2, np.nan], (9, sum(options) + 2))
    parts = np.split(outputs, np.cumsum(options), axis=1)[:-1]
    expected = np.stack([part.argmax(axis=1) for part in parts], axis=1) - 1
    choose = ActionMap(MultiDiscrete(options, start=[-1] * len(options)))
    np.testing.assert_array_equal(choose(outputs), expected)


@given(st.integers(1, 32), st.integers(1, 4), seeds)
def test_shrinking_by_a_third_is_exact(thirds, depth, seed):
    shape = (2, 3 * thirds, 3 * thirds, depth)
    frames = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
    doubled = frames.repeat(2, axis=1).repeat(2, axis=2)
    expected = doubled.reshape(2, 2 * thirds, 3, 2 * thirds, 3, depth).mean(axis=(2, 4)).round()
    np.testing.assert_array_equal(reduce_frames(frames, View(2 * thirds, grey=False)), expected)


def test_resizing_averages_areas():
    frame = np.random.default_rng(0).integers(256, size=(48, 32, 3), dtype=np.uint8)
    expected = np.array(Image.fromarray(frame).resize((16, 16), Image.Resampling.BOX).convert("L"))
    assert (
        abs(reduce_frames(frame[None], View(16, True))[0, ..., 0].astype(int) - expected).max() <= 2
    )
