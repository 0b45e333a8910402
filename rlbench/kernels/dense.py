"""Dense layers for a population: each row uses its own member's weights.

Unlike BLAS, the kernel adds in one fixed order, so a row's result never depends on its batch.
"""

from typing import Any

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.jit import inline, kernel

ACTIVATIONS = {"identity": 0, "tanh": 1, "relu": 2}


class Dense:
    """One layer, with weights for each member of a population."""

    def __init__(self, weights: np.ndarray, activation: str = "identity") -> None:
        """`weights` is (members, inputs + 1, outputs), with the bias as each member's last row."""
        members, rows, self.outputs = weights.shape
        self.weights = simd.aligned_zeros((members, rows, simd.padded(self.outputs)))
        self.weights[:, :, : self.outputs] = weights
        self.activation = ACTIVATIONS[activation]
        self._out = simd.aligned_zeros((0, simd.padded(self.outputs)))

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


@kernel
def _dense(
    x: np.ndarray, weights: np.ndarray, members: np.ndarray, activation: int, out: np.ndarray
) -> None:
    """A block at the end of a member's rows, or of the columns, repeats its last row or vector."""
    inputs, width, stride = weights.shape[1] - 1, weights.shape[2], x.shape[1]
    # With one vector per row, the two blocks of a tile go one above the other.
    height = 8 if width == simd.WIDTH else 4
    first = 0
    while first < len(x):
        last = first
        while last < min(first + height, len(x)) - 1 and members[last + 1] == members[first]:
            last += 1
        if last - first < 2 and first + 4 <= len(x):  # A tile would be mostly repeats.
            _four_rows(x, weights, members, first, activation, out)
            first += 4
            continue
        base = members[first] * (inputs + 1) * width
        bias, top = base + inputs * width, starts(first, last, stride)
        if height == 8:
            rows, shift = (top, starts(first + 4, last, stride)), simd.load(weights, bias)
            upper, lower = simd.tile(x, rows, 1, weights, (base, base), width, inputs)
            _finish(out, starts(first, last, width), 0, upper, shift, activation)
            _finish(out, starts(first + 4, last, width), 0, lower, shift, activation)
        else:
            for left in range(0, width, 2 * simd.WIDTH):
                right, targets = (
                    min(left + simd.WIDTH, width - simd.WIDTH),
                    starts(first, last, width),
                )
                sums = simd.tile(
                    x, (top, top), 1, weights, (base + left, base + right), width, inputs
                )
                _finish(out, targets, left, sums[0], simd.load(weights, bias + left), activation)
                _finish(out, targets, right, sums[1], simd.load(weights, bias + right), activation)
        first = last + 1


@inline
def _four_rows(
    x: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    first: int,
    activation: int,
    out: np.ndarray,
) -> None:
    """Each with its own member's weights, and in the same order of addition as a tile."""
    inputs, width, stride = weights.shape[1] - 1, weights.shape[2], x.shape[1]
    rows, size = starts(first, first + 3, stride), (inputs + 1) * width
    a, b = members[first] * size, members[first + 1] * size
    c, d = members[first + 2] * size, members[first + 3] * size
    for left in range(0, width, simd.WIDTH):
        sum_a = sum_b = sum_c = sum_d = simd.splat(0.0)
        for i in range(inputs):
            at = i * width + left
            sum_a += simd.load_repeated(x, rows[0] + i) * simd.load(weights, a + at)
            sum_b += simd.load_repeated(x, rows[1] + i) * simd.load(weights, b + at)
            sum_c += simd.load_repeated(x, rows[2] + i) * simd.load(weights, c + at)
            sum_d += simd.load_repeated(x, rows[3] + i) * simd.load(weights, d + at)
        bias = inputs * width + left
        for row, total in enumerate((sum_a, sum_b, sum_c, sum_d)):
            total += simd.load(weights, members[first + row] * size + bias)
            simd.store(out, (first + row) * width + left, activate(total, activation))


@inline
def starts(first: int, last: int, stride: int) -> simd.Rows:
    """Where four rows begin, none of them beyond `last`."""
    a, b, c, d = min(first, last), min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return a * stride, b * stride, c * stride, d * stride


@inline
def _finish(
    out: np.ndarray, rows: simd.Rows, column: int, sums: Any, bias: simd.Vector, activation: int
) -> None:
    simd.store(out, rows[0] + column, activate(sums[0] + bias, activation))
    simd.store(out, rows[1] + column, activate(sums[1] + bias, activation))
    simd.store(out, rows[2] + column, activate(sums[2] + bias, activation))
    simd.store(out, rows[3] + column, activate(sums[3] + bias, activation))
