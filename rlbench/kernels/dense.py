"""Dense layers for a population: each row uses its own member's weights.

Unlike BLAS, the kernel adds in one fixed order, so a row's result never depends on its batch.
"""

from typing import Any, NamedTuple

import numpy as np

from rlbench.kernels import records, simd
from rlbench.kernels.jit import inline, kernel

ACTIVATIONS = {"identity": 0, "tanh": 1, "relu": 2}


class Layer(NamedTuple):
    """Where a layer lies among some weights. Each member has (inputs + 1) rows of `width`."""

    start: int
    inputs: int
    outputs: int
    width: int  # the outputs, padded to whole vectors
    activation: int


class Matrix(NamedTuple):
    """Rows of numbers in a float32 array, by their offsets in it."""

    array: np.ndarray
    start: int
    row_step: int
    column_step: int


class Dense:
    """One layer, with weights for each member of a population."""

    def __init__(
        self, weights: np.ndarray, activation: str = "identity", room: np.ndarray | None = None
    ) -> None:
        """`weights` is (members, inputs + 1, outputs), with the bias as each member's last row.

        They are padded to whole vectors, and kept in the zeros of `room` if that is given.
        """
        members, rows, self.outputs = weights.shape
        shape = members, rows, simd.padded(self.outputs)
        self.weights = simd.aligned_zeros(shape) if room is None else room.reshape(shape)
        self.weights[:, :, : self.outputs] = weights
        self.activation = ACTIVATIONS[activation]
        self._out = np.zeros((0, shape[2]), np.float32)

    def __call__(self, inputs: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Outputs, padded with zeros to whole vectors and valid until the next call.

        `inputs` is float32 and C-contiguous, and may have spare columns.
        """
        if len(inputs) > len(self._out):
            self._out = simd.aligned_zeros((len(inputs), self._out.shape[1]))
        _dense(inputs, self.weights, members, self.activation, self._out)
        return self._out[: len(inputs)]


@inline
def activate(x: simd.Vector, activation: int) -> simd.Vector:
    if activation == 1:
        return simd.tanh(x)
    return simd.maximum(x, 0.0) if activation == 2 else x


@inline
def starts(first: int, last: int, stride: int) -> simd.Rows:
    """Where four rows begin, none of them beyond `last`."""
    a, b, c, d = min(first, last), min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return a * stride, b * stride, c * stride, d * stride


@inline
def copy_rows(source: Matrix, rows: int, columns: int, target: Matrix) -> None:
    """Copy a block of numbers."""
    for row in range(rows):
        old = source.start + row * source.row_step
        new = target.start + row * target.row_step
        for column in range(columns):
            number = simd.load_one(source.array, old + column * source.column_step)
            simd.store_one(target.array, new + column * target.column_step, number)


@inline
def _shifted(rows: simd.Rows, shift: int) -> simd.Rows:
    return rows[0] + shift, rows[1] + shift, rows[2] + shift, rows[3] + shift


@inline
def _finish(
    out: np.ndarray, rows: simd.Rows, sums: Any, bias: simd.Vector, activation: int
) -> None:
    for row in range(4):
        simd.store(out, rows[row], activate(sums[row] + bias, activation))


@inline
def _four_rows(
    x: Matrix, weights: np.ndarray, layer: Layer, members: np.ndarray, first: int, out: Matrix
) -> None:
    """Each with its own member's weights, and in the same order of addition as a tile."""
    rows = _shifted(starts(first, first + 3, x.row_step), x.start)
    size = (layer.inputs + 1) * layer.width
    a, b = layer.start + members[first] * size, layer.start + members[first + 1] * size
    c, d = layer.start + members[first + 2] * size, layer.start + members[first + 3] * size
    for left in range(0, layer.width, simd.WIDTH):
        sum_a = sum_b = sum_c = sum_d = simd.splat(0.0)
        for i in range(layer.inputs):
            at = i * layer.width + left
            column = i * x.column_step
            sum_a += simd.load_repeated(x.array, rows[0] + column) * simd.load(weights, a + at)
            sum_b += simd.load_repeated(x.array, rows[1] + column) * simd.load(weights, b + at)
            sum_c += simd.load_repeated(x.array, rows[2] + column) * simd.load(weights, c + at)
            sum_d += simd.load_repeated(x.array, rows[3] + column) * simd.load(weights, d + at)
        bias = layer.inputs * layer.width + left
        sum_a += simd.load(weights, a + bias)
        sum_b += simd.load(weights, b + bias)
        sum_c += simd.load(weights, c + bias)
        sum_d += simd.load(weights, d + bias)
        for row, total in enumerate((sum_a, sum_b, sum_c, sum_d)):
            target = out.start + (first + row) * out.row_step + left
            simd.store(out.array, target, activate(total, layer.activation))


@records.subroutine
def along_units(
    x: Matrix, count: int, weights: np.ndarray, layer: Layer, members: np.ndarray, out: Matrix
) -> None:
    """Apply a layer to so many rows. The columns of `out` must be adjacent.

    A block at the end of a member's rows, or of the columns, repeats its last row or vector.
    """
    width = layer.width
    # With one vector per row, the two blocks of a tile go one above the other.
    height = 8 if width == simd.WIDTH and simd.ROOMY else 4
    first = 0
    while first < count:
        last = first
        while last < min(first + height, count) - 1 and members[last + 1] == members[first]:
            last += 1
        # A tile would be mostly repeats, of rows or of the one vector.
        wasteful = last - first < 2 or (width == simd.WIDTH and last - first < 4)
        if wasteful and first + 4 <= count:
            _four_rows(x, weights, layer, members, first, out)
            first += 4
            continue
        base = layer.start + members[first] * (layer.inputs + 1) * width
        bias = base + layer.inputs * width
        lower = first + height - 4
        rows = (
            _shifted(starts(first, last, x.row_step), x.start),
            _shifted(starts(lower, last, x.row_step), x.start),
        )
        for left in range(0, width, 2 * simd.WIDTH):
            right = min(left + simd.WIDTH, width - simd.WIDTH)
            columns = base + left, base + right
            if height == 8:
                sums = simd.tile(
                    x.array, rows, x.column_step, weights, (base, base), width, layer.inputs
                )
            else:
                same = rows[0], rows[0]
                sums = simd.tile(
                    x.array, same, x.column_step, weights, columns, width, layer.inputs
                )
            targets = _shifted(starts(first, last, out.row_step), out.start + left)
            _finish(out.array, targets, sums[0], simd.load(weights, bias + left), layer.activation)
            targets = _shifted(starts(lower, last, out.row_step), out.start + right)
            _finish(out.array, targets, sums[1], simd.load(weights, bias + right), layer.activation)
        first = last + 1


@kernel
def _dense(
    x: np.ndarray, weights: np.ndarray, members: np.ndarray, activation: int, out: np.ndarray
) -> None:
    _, rows, width = weights.shape
    layer = Layer(0, rows - 1, width, width, activation)
    along_units(
        Matrix(x, 0, x.shape[1], 1), len(x), weights, layer, members, Matrix(out, 0, width, 1)
    )
