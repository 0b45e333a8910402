"""The forward and backward passes of one perceptron over a batch.

Activations are held as (units, rows), so vectors run along the batch. Weights are then read one
number at a time, from the flat vector as policies store it, and a narrow layer wastes nothing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.dense import ACTIVATIONS, activate, starts
from rlbench.kernels.jit import inline, kernel

BLOCK = 2 * simd.WIDTH  # rows of the batch in one tile
IDENTITY, TANH = ACTIVATIONS["identity"], ACTIVATIONS["tanh"]


class Backprop:
    """A perceptron on flat `weights`, whose gradient it writes to `gradient`.

    What its methods return is a view, which the next call of the same method overwrites.
    """

    def __init__(
        self, widths: Sequence[int], activation: str, weights: np.ndarray, gradient: np.ndarray
    ) -> None:
        self.widths, self.activation = np.array(widths), ACTIVATIONS[activation]
        self.weights, self.gradient, self.rows = weights, gradient, 0

    def __call__(self, *parts: np.ndarray) -> np.ndarray:
        """The (rows, outputs) for inputs that are these parts side by side."""
        if len(parts[0]) != self.rows:
            self._resize(len(parts[0]))
        first = 0
        for part in parts:
            self._inputs[:, first : (first := first + part.shape[1])] = part
        _forward(self.weights, self.widths, self.activation, self._values)
        return self._outputs

    def backward(self, gradient: np.ndarray) -> None:
        """Set the weights' gradient, from that of a loss in the last call's outputs."""
        self._output_deltas[:] = gradient
        passes = self.weights, self.widths, self.activation, self._values, self._deltas
        _backward(*passes, 1)
        _weight_gradients(self.widths, self._values, self._deltas, self.gradient)

    def input_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """Carry a gradient in the last call's outputs back to its inputs."""
        self._output_deltas[:] = gradient
        _backward(self.weights, self.widths, self.activation, self._values, self._deltas, 0)
        return self._input_deltas

    def _resize(self, rows: int) -> None:
        """Each layer's units are followed by a line of ones, which meets the next layer's bias."""
        ends = np.cumsum(self.widths + 1) - 1
        # A spare vector keeps the lines from competing for the same places in the cache.
        shape = int(ends[-1]), -(-rows // BLOCK) * BLOCK + simd.WIDTH
        self._values, self._deltas = simd.aligned_zeros(shape), simd.aligned_zeros(shape)
        self._values[ends[:-1]] = 1
        first, last = slice(self.widths[0]), slice(-self.widths[-1], None)
        self._inputs, self._outputs = self._values[first, :rows].T, self._values[last, :rows].T
        self._input_deltas = self._deltas[first, :rows].T
        self._output_deltas, self.rows = self._deltas[last, :rows].T, rows


@kernel
def _forward(weights: np.ndarray, widths: np.ndarray, activation: int, values: np.ndarray) -> None:
    """y = f(Wᵀx), layer by layer. A tile at a layer's end repeats its last unit."""
    stride, matrix, x = values.shape[1], 0, 0
    for layer in range(len(widths) - 1):
        inputs, outputs = widths[layer] + 1, widths[layer + 1]
        y, kind = x + inputs * stride, activation if layer < len(widths) - 2 else IDENTITY
        for row in range(0, stride - simd.WIDTH, BLOCK):
            for unit in range(0, outputs, 4):
                units = _moved(starts(unit, outputs - 1, 1), matrix)
                rows = x + row, x + row + simd.WIDTH
                sums = simd.tile(weights, (units, units), outputs, values, rows, stride, inputs)
                lines = _moved(starts(unit, outputs - 1, stride), y + row)
                for i in range(4):
                    simd.store(values, lines[i], activate(sums[0][i], kind))
                    simd.store(values, lines[i] + simd.WIDTH, activate(sums[1][i], kind))
        matrix, x = matrix + inputs * outputs, y


@kernel
def _backward(
    weights: np.ndarray,
    widths: np.ndarray,
    activation: int,
    values: np.ndarray,
    deltas: np.ndarray,
    lowest: int,
) -> None:
    """δx = f'(x) W δy, from the outputs down to the `lowest` layer of units."""
    stride, matrix = values.shape[1], len(weights)
    y = (len(values) - widths[-1]) * stride
    for layer in range(len(widths) - 2, lowest - 1, -1):
        inputs, outputs, kind = widths[layer], widths[layer + 1], activation if layer else IDENTITY
        matrix, x = matrix - (inputs + 1) * outputs, y - (inputs + 1) * stride
        for row in range(0, stride - simd.WIDTH, BLOCK):
            for unit in range(0, inputs, 4):
                units = _moved(starts(unit, inputs - 1, outputs), matrix)
                rows = y + row, y + row + simd.WIDTH
                sums = simd.tile(weights, (units, units), 1, deltas, rows, stride, outputs)
                lines = _moved(starts(unit, inputs - 1, stride), x + row)
                for i in range(4):
                    left, right = lines[i], lines[i] + simd.WIDTH
                    simd.store(deltas, left, _through(sums[0][i], simd.load(values, left), kind))
                    simd.store(deltas, right, _through(sums[1][i], simd.load(values, right), kind))
        y = x


@kernel
def _weight_gradients(
    widths: np.ndarray, values: np.ndarray, deltas: np.ndarray, gradient: np.ndarray
) -> None:
    """δW = x δyᵀ, for four inputs and two outputs at a time. Spare rows have no δ."""
    stride, matrix, x = values.shape[1], 0, 0
    for layer in range(len(widths) - 1):
        inputs, outputs = widths[layer] + 1, widths[layer + 1]
        y = x + inputs * stride
        for unit in range(0, inputs, 4):
            lines = _moved(starts(unit, inputs - 1, stride), x)
            places = _moved(starts(unit, inputs - 1, outputs), matrix)
            for left in range(0, outputs, 2):
                right, zero = min(left + 1, outputs - 1), simd.splat(0.0)
                first = second = (zero, zero, zero, zero)
                other = y + right * stride
                for row in range(0, stride - simd.WIDTH, simd.WIDTH):
                    at = _moved(lines, row)
                    first = _add(first, values, at, simd.load(deltas, y + left * stride + row))
                    if simd.ROOMY:
                        second = _add(second, values, at, simd.load(deltas, other + row))
                if not simd.ROOMY:
                    for row in range(0, stride - simd.WIDTH, simd.WIDTH):
                        at = _moved(lines, row)
                        second = _add(second, values, at, simd.load(deltas, other + row))
                for i in range(4):
                    gradient[np.uint64(places[i] + left)] = simd.total(first[i])
                    gradient[np.uint64(places[i] + right)] = simd.total(second[i])
        matrix, x = matrix + inputs * outputs, y


@inline
def _through(delta: simd.Vector, output: simd.Vector, activation: int) -> simd.Vector:
    """A gradient taken back through an activation, given that activation's output."""
    if activation == TANH:
        return delta * (1.0 - output * output)
    return delta if activation == IDENTITY else simd.select(output > 0.0, delta, 0.0)


@inline
def _add(sums: Any, values: np.ndarray, at: simd.Rows, factor: simd.Vector) -> Any:
    return (
        sums[0] + simd.load(values, at[0]) * factor,
        sums[1] + simd.load(values, at[1]) * factor,
        sums[2] + simd.load(values, at[2]) * factor,
        sums[3] + simd.load(values, at[3]) * factor,
    )


@inline
def _moved(offsets: simd.Rows, by: int) -> simd.Rows:
    return offsets[0] + by, offsets[1] + by, offsets[2] + by, offsets[3] + by
