"""The forward and backward passes of one perceptron over a batch.

Each unit has a line of memory with a number for each row of the batch, so vectors run along the
batch. Weights are then read one number at a time, from the flat vector as policies store it, and a
narrow layer wastes nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rlbench.kernels import matrix, simd
from rlbench.kernels.dense import ACTIVATIONS
from rlbench.kernels.jit import inline, kernel
from rlbench.kernels.matrix import BLOCK, Matrix, line, multiply, pointer, transpose_block

TANH = ACTIVATIONS["tanh"]
RELU = ACTIVATIONS["relu"]
CHUNK = 128  # So many rows of a larger batch are taken at a time, to stay in the cache.
PANEL = matrix.WIDEST * simd.WIDTH  # the units whose deltas are transposed at a time
COUNTING = np.arange(BLOCK)


class Passes(NamedTuple):
    """A perceptron as kernels take it, with the memory for a pass over some rows."""

    widths: np.ndarray
    activation: int
    weights: np.ndarray
    gradient: np.ndarray
    values: np.ndarray  # a line for each unit, and after each layer one of ones for the next's bias
    deltas: np.ndarray  # in the same lines, a loss's gradient in each unit before its activation
    panel: np.ndarray  # some deltas, transposed

    @classmethod
    def of(
        cls,
        widths: Sequence[int],
        activation: str,
        weights: np.ndarray,
        gradient: np.ndarray,
        rows: int = CHUNK,
    ) -> Self:
        """Return the passes of a perceptron on flat weights, for up to so many rows."""
        ends = np.cumsum(np.add(widths, 1)) - 1
        # With an odd number of vectors each, the lines do not compete for places in the cache.
        shape = int(ends[-1]), simd.padded(rows) | simd.WIDTH
        values = simd.aligned_zeros(shape)
        values[ends[:-1]] = 1
        deltas = simd.aligned_zeros(shape)
        panel = simd.aligned_zeros((CHUNK, PANEL))
        return cls(
            np.array(widths), ACTIVATIONS[activation], weights, gradient, values, deltas, panel
        )


class Backprop:
    """A perceptron on flat `weights`, whose gradient it writes to `gradient`, for use from Python.

    What its methods return is a view, which the next call of the same method overwrites.
    """

    passes: Passes  # of the last call

    def __init__(
        self, widths: Sequence[int], activation: str, weights: np.ndarray, gradient: np.ndarray
    ) -> None:
        self.widths = widths
        self.activation = activation
        self.weights = weights
        self.gradient = gradient
        self.rows = 0

    def __call__(self, *parts: np.ndarray) -> np.ndarray:
        """Return the (rows, outputs) for inputs that are these parts side by side."""
        if len(parts[0]) != self.rows:
            self._resize(len(parts[0]))
        first = 0
        for part in parts:
            self._inputs[:, first : (first := first + part.shape[1])] = part
        forward(self._current(), self.rows)
        return self._outputs

    def backward(self, gradient: np.ndarray) -> None:
        """Set the weights' gradient, from that of a loss in the last call's outputs."""
        self.output_deltas[:] = gradient
        passes = self._current()
        self.gradient.fill(0)
        backward(passes, self.rows, 0)
        add_gradient(passes, self.rows)

    def input_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """Carry a gradient in the last call's outputs back to its inputs."""
        self.output_deltas[:] = gradient
        backward(self._current(), self.rows, self.widths[0])
        return self._input_deltas

    def in_chunks(self) -> Passes:
        """Return the same perceptron for a kernel that takes `CHUNK` rows at a time."""
        return Passes.of(self.widths, self.activation, self.weights, self.gradient)

    def _current(self) -> Passes:
        """Return the passes, with the arrays that `weights` and `gradient` are by now."""
        if self.passes.weights is not self.weights or self.passes.gradient is not self.gradient:
            self.passes = self.passes._replace(weights=self.weights, gradient=self.gradient)
        return self.passes

    def _resize(self, rows: int) -> None:
        self.rows = rows
        self.passes = Passes.of(self.widths, self.activation, self.weights, self.gradient, rows)
        values = self.passes.values[:, :rows].T
        deltas = self.passes.deltas[:, :rows].T
        self._inputs = values[:, : self.widths[0]]
        self._outputs = values[:, -self.widths[-1] :]
        self._input_deltas = deltas[:, : self.widths[0]]
        self.output_deltas = deltas[:, -self.widths[-1] :]


@inline
def first_output(passes: Passes) -> int:
    """Return the number of the first output's line."""
    return len(passes.values) - int(passes.widths[-1])


@kernel
def gather(table: np.ndarray, rows: np.ndarray, lines: np.ndarray) -> None:
    """Copy these rows of a table to the first lines, one line for each of its columns."""
    columns = table.shape[1]
    stride = lines.shape[1]
    blocked_rows = len(rows) & -BLOCK
    blocked_columns = columns & -BLOCK
    for row in range(0, blocked_rows, BLOCK):
        for column in range(0, blocked_columns, BLOCK):
            source = Matrix(pointer(table, column), columns, 1)
            target = Matrix(pointer(lines, column * stride + row), stride, 1)
            transpose_block(source, pointer(rows, row), target)
    indices = pointer(rows, 0)
    for column in range(columns):
        numbers = pointer(table, column)
        own = line(lines, column)
        for row in range(blocked_rows if column < blocked_columns else 0, len(rows)):
            own[row] = numbers[indices[row] * columns]


@kernel
def forward(passes: Passes, rows: int) -> None:
    """Compute y = f(Wᵀx) layer by layer, from the inputs in the first lines."""
    widths, activation, weights, _, values, _, _ = passes
    stride = values.shape[1]
    start = 0  # of the layer's weights
    x = 0  # the line of its first input
    for layer in range(len(widths) - 1):
        inputs = widths[layer] + 1
        outputs = widths[layer + 1]
        y = x + inputs
        hidden = layer < len(widths) - 2
        multiply(
            Matrix(pointer(weights, start), 1, outputs),
            Matrix(line(values, x), stride, 1),
            Matrix(line(values, y), stride, 1),
            (outputs, inputs, rows),
            matrix.RECTIFIED if hidden and activation == RELU else matrix.PLAIN,
            line(values, y),
        )
        if hidden and activation == TANH:
            for unit in range(y, y + outputs):
                for at in range(unit * stride, unit * stride + rows, simd.WIDTH):
                    simd.store(values, at, simd.tanh(simd.load(values, at)))
        start += inputs * outputs
        x = y


@kernel
def backward(passes: Passes, rows: int, wanted_inputs: int) -> None:
    """Compute δx = f'(x) W δy from the outputs' deltas down, and for so many of the last inputs."""
    widths, activation, weights, _, values, deltas, _ = passes
    stride = values.shape[1]
    through = matrix.THROUGH_TANH if activation == TANH else matrix.THROUGH_RELU
    start = len(weights)
    y = first_output(passes)
    for unit in range(y, len(deltas)):  # The spare rows of the last vector add to no gradient.
        spare = line(deltas, unit)
        for row in range(rows, rows + -rows % simd.WIDTH):
            spare[row] = 0
    for layer in range(len(widths) - 2, -1, -1):
        inputs = widths[layer]
        outputs = widths[layer + 1]
        start -= (inputs + 1) * outputs
        x = y - (inputs + 1)
        skipped = 0 if layer else inputs - wanted_inputs
        multiply(
            Matrix(pointer(weights, start + skipped * outputs), outputs, 1),
            Matrix(line(deltas, y), stride, 1),
            Matrix(line(deltas, x + skipped), stride, 1),
            (inputs - skipped, outputs, rows),
            through if layer else matrix.PLAIN,
            line(values, x + skipped),
        )
        y = x


@kernel
def add_gradient(passes: Passes, rows: int) -> None:
    """Add δW = x δyᵀ to the gradient, after `backward`.

    The deltas of whole vectors of outputs are transposed for a product. Those of the remaining
    outputs, which are all that a narrow layer has, meet each input's line in a dot product.
    """
    widths, _, _, gradient, values, deltas, panel = passes
    stride = values.shape[1]
    start = 0
    x = 0
    for layer in range(len(widths) - 1):
        inputs = widths[layer] + 1
        outputs = widths[layer + 1]
        y = x + inputs
        whole = outputs & -simd.WIDTH
        for first in range(0, rows, CHUNK):
            terms = min(rows - first, CHUNK)
            for unit in range(0, whole, PANEL):
                units = min(whole - unit, PANEL)
                for column in range(0, units, BLOCK):
                    for row in range(0, terms, BLOCK):
                        corner = pointer(deltas, (y + unit + column) * stride + first + row)
                        target = Matrix(pointer(panel, row * PANEL + column), PANEL, 1)
                        transpose_block(Matrix(corner, stride, 1), pointer(COUNTING, 0), target)
                multiply(
                    Matrix(pointer(values, x * stride + first), stride, 1),
                    Matrix(pointer(panel, 0), PANEL, 1),
                    Matrix(pointer(gradient, start + unit), outputs, 1),
                    (inputs, terms, units),
                    matrix.ADDED,
                    pointer(panel, 0),
                )
        for unit in range(whole, outputs):
            column_gradient = pointer(gradient, start + unit)
            for source in range(inputs):
                sums = simd.splat(0.0)
                for row in range(0, rows, simd.WIDTH):
                    delta = simd.load(deltas, (y + unit) * stride + row)
                    sums += simd.load(values, (x + source) * stride + row) * delta
                column_gradient[source * outputs] += simd.total(sums)
        start += inputs * outputs
        x = y
