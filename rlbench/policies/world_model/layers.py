"""The encoder and the LSTM as compiled calls, which both rollout loops make.

Only the controller differs between members, so all lanes share these weights. The arrays are the
torch modules' own, under `vision.` and `memory.`.
"""

from typing import NamedTuple

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.calls import (
    Address,
    Call,
    Floats2,
    Floats3,
    Ints,
    Table,
    call,
    callback,
    unpack,
)
from rlbench.kernels.dense import Layer, Matrix, along_units
from rlbench.kernels.frame_layer import FrameLayer
from rlbench.policies.specs import WorldModelSpec

Arrays = dict[str, np.ndarray]

_LSTM_ARRAYS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class SharedLayer:
    """A torch linear layer. Its outputs are padded with zeros to whole vectors."""

    def __init__(self, weight: np.ndarray, bias: np.ndarray) -> None:
        outputs, self.inputs = weight.shape
        self.width = simd.padded(outputs)
        self._weights = simd.aligned_zeros((self.inputs + 1, self.width))
        self._weights[:-1, :outputs] = weight.T
        self._weights[-1, :outputs] = bias
        self._inputs: np.ndarray = np.zeros((0, self.inputs), np.float32)

    def bind(self, inputs: np.ndarray) -> tuple[Call, np.ndarray]:
        """Return the call for so many rows of inputs, and the array of its outputs."""
        outputs = simd.aligned_zeros((len(inputs), self.width))
        members = np.zeros(len(inputs), np.int64)
        return _multiply.bind(_Product(inputs, self._weights, members, outputs)), outputs

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Return the outputs for rows of inputs. They are valid until the next call."""
        if len(inputs) > len(self._inputs):
            self._inputs = np.zeros(inputs.shape, np.float32)
            self._call, self._outputs = self.bind(self._inputs)
        self._inputs[: len(inputs)] = inputs
        self._call(len(inputs))
        return self._outputs[: len(inputs)]


class Encoding(NamedTuple):
    """The two calls that take so many frames to their codes."""

    first: Call
    second: Call
    codes: np.ndarray


class DenseEncoder:
    """The compact VAE's way from reduced frames to their codes' means, with spare columns."""

    def __init__(self, spec: WorldModelSpec, arrays: Arrays) -> None:
        weight, bias = _on_raw_inputs(
            arrays["vision.encoder.0.weight"],
            arrays["vision.encoder.0.bias"],
            arrays["vision.pixel_mean"],
            arrays["vision.pixel_scale"],
        )
        self._first = FrameLayer(weight.T, bias, spec["frame_size"])
        self._second = SharedLayer(arrays["vision.mean.weight"], arrays["vision.mean.bias"])
        self._frames = np.zeros((0, weight.shape[1]), np.uint8)

    def bind(self, frames: np.ndarray, places: np.ndarray) -> Encoding:
        """Return the calls that encode the flat frames at the first so many `places`."""
        hidden = simd.aligned_zeros((len(places), self._first.width))
        return Encoding(self._first.bind(frames, places, hidden), *self._second.bind(hidden))

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Return the codes of some frames. They are valid until the next call."""
        count = len(frames)
        if count > len(self._frames):
            self._frames = np.zeros((count, self._frames.shape[1]), np.uint8)
            self._encoding = self.bind(self._frames, np.arange(count))
        self._frames[:count] = frames.reshape(count, -1)
        self._encoding.first(count)
        self._encoding.second(count)
        return self._encoding.codes[:count]


class Memory:
    """The MDN-RNN's LSTM, whose size is a multiple of the vector width.

    After `start`, `advance` takes a step for the first so many rows of `inputs` and `lanes`.
    """

    def __init__(self, arrays: Arrays) -> None:
        lstm = {name: arrays[f"memory.lstm.{name}_l0"] for name in _LSTM_ARRAYS}
        self.size = lstm["weight_hh"].shape[1]
        weight, bias = _on_raw_inputs(
            lstm["weight_ih"],
            lstm["bias_ih"] + lstm["bias_hh"],
            arrays["memory.input_mean"],
            arrays["memory.input_scale"],
        )
        self._gates = SharedLayer(np.hstack([weight, lstm["weight_hh"]]), bias)

    def start(self, lanes: int) -> None:
        """Give so many lanes an empty memory."""
        state = simd.aligned_zeros((2, lanes, self.size))
        self.h, self.c = state
        self.inputs = np.zeros((lanes, self._gates.inputs), np.float32)  # z, action, and room for h
        self.lanes = np.zeros(lanes, np.int64)
        product, gates = self._gates.bind(self.inputs)
        cells = _Cells(self.inputs, self.lanes, product.address, gates, state)
        self.advance = _advance.bind(cells, product)

    def step(self, z: np.ndarray, actions: np.ndarray, lanes: np.ndarray) -> None:
        """Advance these lanes by their codes and flat actions."""
        count, latent = z.shape
        self.inputs[:count, :latent] = z
        self.inputs[:count, latent : -self.size] = actions
        self.lanes[:count] = lanes
        self.advance(count)


def _on_raw_inputs(
    weight: np.ndarray, bias: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a torch layer's weight and bias, with (x - mean) * scale folded in."""
    scaled = weight * scale.astype(float)
    return scaled, bias - np.einsum("ij,j->i", scaled, mean.astype(float))


class _Product(NamedTuple):
    """The arguments of `_multiply`."""

    inputs: Floats2  # which may have spare columns
    weights: Floats2
    members: Ints  # all zero
    outputs: Floats2


@callback
def _multiply(table: Table, count: int) -> None:
    own = unpack(table, _Product)
    rows, width = own.weights.shape
    inputs = Matrix(own.inputs, 0, own.inputs.shape[1], 1)
    layer = Layer(0, rows - 1, width, width, 0)
    along_units(inputs, count, own.weights, layer, own.members, Matrix(own.outputs, 0, width, 1))


class _Cells(NamedTuple):
    """The arguments of `_advance`."""

    inputs: Floats2
    lanes: Ints
    product: Address
    gates: Floats2  # (rows, 4 x size), in torch's order: input, forget, candidate, output
    state: Floats3  # h and c, each with a row for each lane


@callback
def _advance(table: Table, count: int) -> None:
    own = unpack(table, _Cells)
    h, c = own.state[0], own.state[1]
    size = h.shape[1]
    for row in range(count):
        end = (row + 1) * own.inputs.shape[1]
        for unit in range(0, size, simd.WIDTH):
            simd.store(own.inputs, end - size + unit, simd.load(h, own.lanes[row] * size + unit))
    call(own.product, count)
    for row in range(count):
        for unit in range(0, size, simd.WIDTH):
            gate = row * 4 * size + unit
            cell = own.lanes[row] * size + unit
            write = simd.sigmoid(simd.load(own.gates, gate))
            keep = simd.sigmoid(simd.load(own.gates, gate + size))
            candidate = simd.tanh(simd.load(own.gates, gate + 2 * size))
            show = simd.sigmoid(simd.load(own.gates, gate + 3 * size))
            value = keep * simd.load(c, cell) + write * candidate
            simd.store(c, cell, value)
            simd.store(h, cell, show * simd.tanh(value))
