"""A whole perceptron for 16 rows at once, where many rows in a run share their member.

A vector here holds one unit of 16 rows, so a narrow layer costs no more than it has units. The
order of addition is that of `dense`, and so are the bits.
"""

from collections.abc import Sequence

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.dense import Dense, activate
from rlbench.kernels.jit import inline, kernel

ROWS_PER_MEMBER = 12  # on average; with fewer, too much of each vector is empty


class VectorisedPerceptron:
    """A population's perceptrons, vectorised over the rows that one member acts for."""

    def __init__(self, layers: Sequence[Dense]) -> None:
        self.weights = tuple(layer.weights for layer in layers)
        self.shapes = np.array([(layer.outputs, layer.activation) for layer in layers])
        self.fewest_rows = ROWS_PER_MEMBER * len(self.weights[0])
        widest = max(max(weights.shape[1:]) for weights in self.weights)
        self._units = simd.aligned_zeros((2, widest, simd.WIDTH))

    def __call__(self, inputs: np.ndarray, members: np.ndarray) -> np.ndarray:
        outputs: np.ndarray = _forward(inputs, members, self.weights, self.shapes, self._units)
        return outputs


@kernel
def _forward(
    x: np.ndarray,
    members: np.ndarray,
    layers: tuple[np.ndarray, ...],
    shapes: np.ndarray,
    units: np.ndarray,
) -> np.ndarray:
    """Return the outputs. The layers read and write the two halves of `units` in turn."""
    out = np.empty((len(x), shapes[-1, 0]), np.float32)
    half = units[0].size
    last = len(layers) % 2
    first = 0
    while first < len(x):
        member = members[first]
        most = min(simd.WIDTH, len(x) - first)
        count = 1
        while count < most and members[np.uint64(first + count)] == member:
            count += 1
        for i in range(layers[0].shape[1] - 1):
            for row in range(count):  # An unsigned index needs no test for negatives.
                units[0, i, row] = x[np.uint64(first + row), i]
        for depth in range(len(layers)):
            source = depth % 2 * half
            outputs, activation = shapes[depth]
            _layer(layers[depth], member, outputs, activation, units, source, half - source)
        for unit in range(out.shape[1]):
            for row in range(count):
                out[np.uint64(first + row), unit] = units[last, unit, row]
        first += count
    return out


@inline
def _layer(
    weights: np.ndarray,
    member: int,
    outputs: int,
    activation: int,
    units: np.ndarray,
    source: int,
    target: int,
) -> None:
    inputs = weights.shape[1] - 1
    width = weights.shape[2]
    base = member * (inputs + 1) * width
    tiled = outputs // 8 * 8  # These units are computed eight at a time, and the rest one by one.
    for unit in range(0, tiled, 8):
        at = base + unit
        rows = (at, at + 1, at + 2, at + 3), (at + 4, at + 5, at + 6, at + 7)
        upper, lower = simd.tile(weights, rows, width, units, (source, source), simd.WIDTH, inputs)
        for k in range(4):
            simd.store(units, target + (unit + k) * simd.WIDTH, upper[k])
            simd.store(units, target + (unit + k + 4) * simd.WIDTH, lower[k])
    for unit in range(tiled, outputs):
        total = simd.splat(0.0)
        for i in range(inputs):
            weight = simd.load_repeated(weights, base + i * width + unit)
            total += weight * simd.load(units, source + i * simd.WIDTH)
        simd.store(units, target + unit * simd.WIDTH, total)
    for unit in range(outputs):
        at = target + unit * simd.WIDTH
        bias = base + inputs * width + unit
        total = simd.load(units, at) + simd.load_repeated(weights, bias)
        simd.store(units, at, activate(total, activation))
