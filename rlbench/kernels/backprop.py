"""The forward and backward passes of one perceptron over a batch.

Each unit has a line of memory with a number for each row of the batch, so vectors run along the
batch. Weights are then read one number at a time, from the flat vector as policies store it, and a
narrow layer wastes nothing.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rlbench.kernels import matrix, simd
from rlbench.kernels.calls import Address, Floats, Floats2, Ints, Table, callback, unpack
from rlbench.kernels.dense import ACTIVATIONS
from rlbench.kernels.jit import kernel
from rlbench.kernels.matrix import BLOCK, Matrix, line, multiply, pointer, transpose_block
from rlbench.kernels.records import routine

TANH = ACTIVATIONS["tanh"]
RELU = ACTIVATIONS["relu"]
CHUNK = 128  # So many rows of a larger batch are taken at a time, to stay in the cache.
PANEL = matrix.WIDEST * simd.WIDTH  # the units whose deltas are transposed at a time
COUNTING = np.arange(BLOCK)


class Network(NamedTuple):
    """A `Backprop` as kernels take it: the lines at both its ends, and passes to `call`.

    Each pass takes the number of rows. A delta is a loss's gradient in a unit.
    """

    inputs: np.ndarray
    outputs: np.ndarray
    input_deltas: np.ndarray
    output_deltas: np.ndarray
    forward: Address  # from the inputs to the outputs
    backward: Address  # from the outputs' deltas to those of the hidden units
    backward_to_inputs: Address  # and on to the inputs'
    add_gradient: Address  # from those deltas to the weights' gradient, to which it adds


class _Passes(NamedTuple):
    """What the passes work on."""

    widths: Ints
    activation: int
    weights: Floats
    gradient: Floats
    values: Floats2  # a line for each unit, and after each layer one of ones for the next's bias
    deltas: Floats2  # in the same lines, before each unit's activation
    panel: Floats2  # some deltas, transposed
    wanted_inputs: int  # how many of the last inputs get deltas


class Backprop:
    """A perceptron on flat `weights`, whose gradient it writes to `gradient`.

    What its methods return is a view, which the next call of the same method overwrites.
    """

    def __init__(
        self, widths: Sequence[int], activation: str, weights: np.ndarray, gradient: np.ndarray
    ) -> None:
        self.widths = widths
        self.activation = activation
        self.weights = weights
        self.gradient = gradient
        self._rows = 0  # of the last call
        self._room = 0  # the most rows that its memory holds

    def __call__(self, *parts: np.ndarray) -> np.ndarray:
        """Return the (rows, outputs) for inputs that are these parts side by side."""
        self._rows = rows = len(parts[0])
        self.make_room(rows)
        first = 0
        for part in parts:
            self._inputs[first : (first := first + part.shape[1]), :rows] = part.T
        self._forward(rows)
        return self._outputs[:, :rows].T

    def backward(self, gradient: np.ndarray) -> None:
        """Set the weights' gradient, from that of a loss in the last call's outputs."""
        self.output_deltas[:] = gradient
        self.gradient.fill(0)
        self._backward(self._rows)
        self._add_gradient(self._rows)

    def input_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """Carry a gradient in the last call's outputs back to its inputs."""
        self.output_deltas[:] = gradient
        self._backward_to_inputs(self._rows)
        return self._input_deltas[:, : self._rows].T

    @property
    def output_deltas(self) -> np.ndarray:
        """The (rows, outputs) from which the backward pass begins."""
        return self._output_deltas[:, : self._rows].T

    def make_room(self, rows: int, wanted_inputs: int | None = None) -> None:
        """Get memory for so many rows. `input_gradient` serves the last `wanted_inputs`, or all."""
        if rows <= self._room:
            return
        ends = np.cumsum(np.add(self.widths, 1)) - 1
        # With an odd number of vectors each, the lines do not compete for places in the cache.
        self._room = simd.padded(rows) | simd.WIDTH
        values = simd.aligned_zeros((int(ends[-1]), self._room))
        values[ends[:-1]] = 1
        deltas = simd.aligned_zeros(values.shape)
        self._inputs = values[: self.widths[0]]
        self._outputs = values[-self.widths[-1] :]
        self._input_deltas = deltas[: self.widths[0]]
        self._output_deltas = deltas[-self.widths[-1] :]

        self._passes = _Passes(
            widths=np.array(self.widths),
            activation=ACTIVATIONS[self.activation],
            weights=self.weights,
            gradient=self.gradient,
            values=values,
            deltas=deltas,
            panel=simd.aligned_zeros((CHUNK, PANEL)),
            wanted_inputs=self.widths[0] if wanted_inputs is None else wanted_inputs,
        )
        self._bind()

    def on_weights(self, weights: np.ndarray) -> Self:
        """Return a perceptron of this shape on other weights, which works in the same memory."""
        other = copy.copy(self)
        other.weights = weights
        other._passes = self._passes._replace(weights=weights)
        other._bind()
        return other

    def network(self) -> Network:
        """Return it for a kernel. That holds until it makes more room, or is itself dropped."""
        return Network(
            inputs=self._inputs,
            outputs=self._outputs,
            input_deltas=self._input_deltas,
            output_deltas=self._output_deltas,
            forward=self._forward.address,
            backward=self._backward.address,
            backward_to_inputs=self._backward_to_inputs.address,
            add_gradient=self._add_gradient.address,
        )

    def _bind(self) -> None:
        self._forward = _forward.bind(self._passes)
        self._backward = _backward.bind(self._passes._replace(wanted_inputs=0))
        self._backward_to_inputs = _backward.bind(self._passes)
        self._add_gradient = _add_gradient.bind(self._passes)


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


@callback
def _forward(table: Table, rows: int) -> None:
    """Compute y = f(Wᵀx) layer by layer, from the inputs in the first lines."""
    widths, activation, weights, _, values, _, _, _ = unpack(table, _Passes)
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


@callback
def _backward(table: Table, rows: int) -> None:
    """Compute δx = f'(x) W δy from the outputs' deltas down."""
    widths, activation, weights, _, values, deltas, _, wanted_inputs = unpack(table, _Passes)
    stride = values.shape[1]
    through = matrix.THROUGH_TANH if activation == TANH else matrix.THROUGH_RELU
    start = len(weights)
    y = len(deltas) - widths[-1]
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


@callback
def _add_gradient(table: Table, rows: int) -> None:
    """Add δW = x δyᵀ to each layer's gradient, after `_backward`."""
    widths, _, _, gradient, values, deltas, panel, _ = unpack(table, _Passes)
    start = 0
    x = 0
    for layer in range(len(widths) - 1):
        y = x + widths[layer] + 1
        outputs = widths[layer + 1]
        add_layer_gradient(values[x:y], deltas[y : y + outputs], rows, gradient[start:], panel)
        start += (y - x) * outputs
        x = y


@routine
def add_layer_gradient(
    values: np.ndarray, deltas: np.ndarray, rows: int, gradient: np.ndarray, panel: np.ndarray
) -> None:
    """Add x δyᵀ to the matrix at the start of `gradient`, from the lines of x and those of δy.

    The deltas of whole vectors of outputs are transposed for a product. Those of the remaining
    outputs, which are all that a narrow layer has, meet each input's line in a dot product.
    The spare rows of their last vector must be zero.
    """
    inputs, stride = values.shape
    outputs = len(deltas)
    whole = outputs & -simd.WIDTH
    for first in range(0, rows, CHUNK):
        terms = min(rows - first, CHUNK)
        for unit in range(0, whole, PANEL):
            units = min(whole - unit, PANEL)
            for column in range(0, units, BLOCK):
                for row in range(0, terms, BLOCK):
                    corner = pointer(deltas, (unit + column) * stride + first + row)
                    target = Matrix(pointer(panel, row * PANEL + column), PANEL, 1)
                    transpose_block(Matrix(corner, stride, 1), pointer(COUNTING, 0), target)
            multiply(
                Matrix(pointer(values, first), stride, 1),
                Matrix(pointer(panel, 0), PANEL, 1),
                Matrix(pointer(gradient, unit), outputs, 1),
                (inputs, terms, units),
                matrix.ADDED,
                pointer(panel, 0),
            )
    for unit in range(whole, outputs):
        column_gradient = pointer(gradient, unit)
        for source in range(inputs):
            sums = simd.splat(0.0)
            for row in range(0, rows, simd.WIDTH):
                delta = simd.load(deltas, unit * stride + row)
                sums += simd.load(values, source * stride + row) * delta
            column_gradient[source * outputs] += simd.total(sums)
