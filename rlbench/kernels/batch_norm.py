"""The passes of a perceptron with batch norm, whose torch module is `NormalisedPerceptron`.

Memory is laid out as in `backprop`: each unit has a line, with a number for each row of the batch.
A unit's statistics are then sums along its line. Under its running statistics such a network is a
plain perceptron, so `fold` hands those passes to `backprop`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rlbench.kernels import matrix, simd
from rlbench.kernels.backprop import CHUNK, PANEL, TANH, add_layer_gradient, gather
from rlbench.kernels.dense import ACTIVATIONS
from rlbench.kernels.jit import kernel
from rlbench.kernels.matrix import Matrix, line, multiply, pointer
from rlbench.kernels.records import routine, subroutine

EPSILON = 1e-3  # is added to a hidden unit's variance
# The inputs come normalised and clipped. One that rarely moves must not be blown up again.
INPUT_EPSILON = 0.1
MOMENTUM = 0.05  # the share of a running statistic that each batch replaces


class Parameters(NamedTuple):
    """The parts of a network's flat parameters, or of their gradient, in their order."""

    scales: np.ndarray  # for each input and hidden unit
    shifts: np.ndarray  # for each hidden unit and output
    means: np.ndarray  # the running statistics of each input and hidden unit
    variances: np.ndarray
    matrices: np.ndarray  # each layer's (inputs, outputs), one after another

    @classmethod
    def of(cls, widths: Sequence[int], flat: np.ndarray) -> Self:
        """Return views of a flat vector."""
        normalised = sum(widths[:-1])
        sizes = [normalised, sum(widths[1:]), normalised, normalised]
        return cls(*np.split(flat, np.cumsum(sizes)))


class NormalisedArrays(NamedTuple):
    """A network as kernels take it."""

    widths: np.ndarray
    activation: int
    weights: Parameters
    gradient: Parameters

    @classmethod
    def of(
        cls, widths: Sequence[int], activation: str, weights: np.ndarray, gradient: np.ndarray
    ) -> Self:
        """Return the network that works in these flat vectors."""
        parts = Parameters.of(widths, weights), Parameters.of(widths, gradient)
        return cls(np.array(widths), ACTIVATIONS[activation], *parts)


class _Memory(NamedTuple):
    """What the backward pass needs of the forward pass."""

    values: np.ndarray  # a line for each unit, which its deltas replace on the way back
    standardised: np.ndarray  # x̂, in the same lines: before a unit's scale, shift and activation
    means: np.ndarray  # the batch's statistics of each unit
    variances: np.ndarray
    panel: np.ndarray  # some deltas, transposed
    numbers: np.ndarray  # of the rows: 0, 1, 2, ...


class BatchPasses:
    """Passes under a batch's own statistics, for any network of these widths."""

    def __init__(self, widths: Sequence[int], rows: int) -> None:
        units = sum(widths)
        # A vector may begin at any row. An odd number of them spreads the lines over the cache.
        room = simd.padded(rows + simd.WIDTH - 1) | simd.WIDTH
        self._memory = _Memory(
            values=simd.aligned_zeros((units, room)),
            standardised=simd.aligned_zeros((units, room)),
            means=np.zeros(units, np.float32),
            variances=np.zeros(units, np.float32),
            panel=simd.aligned_zeros((CHUNK, PANEL)),
            numbers=np.arange(rows),
        )
        self.outputs = self._memory.values[-widths[-1] :]  # a line for each

    def forward(
        self, network: NormalisedArrays, inputs: np.ndarray, wanted: slice, learning: bool
    ) -> np.ndarray:
        """Return the outputs of the `wanted` rows, as a view that the next pass overwrites.

        All rows count in the statistics. If the network is `learning`, its running ones follow.
        """
        self._network = network
        self._first, end, _ = wanted.indices(len(inputs))
        self._count = end - self._first
        momentum = MOMENTUM if learning else 0.0
        _forward(network, self._memory, inputs, self._first, self._count, momentum)
        return self.outputs[:, : self._count].T

    def backward(self, gradient: np.ndarray) -> None:
        """Set the last network's gradient, from that of a loss in the outputs that it gave."""
        self.outputs[:, : self._count] = gradient.T
        _backward(self._network, self._memory, self._first, self._count)


@kernel
def _forward(
    network: NormalisedArrays,
    memory: _Memory,
    inputs: np.ndarray,
    first: int,
    count: int,
    momentum: float,
) -> None:
    """Run all rows through the hidden layers, and `count` from the `first` through the last."""
    widths, _, weights, _ = network
    values = memory.values
    stride = values.shape[1]
    rows = len(memory.numbers)
    gather(inputs, memory.numbers, memory.standardised)
    start = 0  # of the layer's matrix
    x = 0  # the line of its first input
    for layer in range(len(widths) - 1):
        y = x + widths[layer]
        outputs = widths[layer + 1]
        _measure(memory, x, y)
        _normalise(network, memory, x, y)
        last = layer == len(widths) - 2
        results = line(values if last else memory.standardised, y)
        multiply(
            Matrix(pointer(weights.matrices, start), 1, outputs),
            Matrix(pointer(values, x * stride + (first if last else 0)), stride, 1),
            Matrix(results, stride, 1),
            (outputs, widths[layer], count if last else rows),
            matrix.PLAIN,
            results,
        )
        start += widths[layer] * outputs
        x = y

    for unit in range(x, len(values)):
        shift = weights.shifts[unit - widths[0]]
        for at in range(unit * stride, unit * stride + count, simd.WIDTH):
            simd.store(values, at, simd.load(values, at) + shift)
    if momentum:
        share = np.float32(momentum)
        for unit in range(x):
            weights.means[unit] += share * (memory.means[unit] - weights.means[unit])
            weights.variances[unit] += share * (memory.variances[unit] - weights.variances[unit])


@subroutine
def _measure(memory: _Memory, begin: int, end: int) -> None:
    """Find the batch's statistics of these units. Sums around a line's first number keep digits."""
    lines = memory.standardised
    stride = lines.shape[1]
    rows = len(memory.numbers)
    share = np.float32(1 / rows)
    for unit in range(begin, end):
        origin = line(lines, unit)[0]
        _fill_spare(lines, unit, rows, origin)
        sums = squares = simd.splat(0.0)
        for at in range(unit * stride, unit * stride + rows, simd.WIDTH):
            distance = simd.load(lines, at) - origin
            sums += distance
            squares += distance * distance
        offset = simd.total(sums) * share
        memory.means[unit] = origin + offset
        memory.variances[unit] = abs(simd.total(squares) * share - offset * offset)


@subroutine
def _normalise(network: NormalisedArrays, memory: _Memory, begin: int, end: int) -> None:
    """Compute x̂ = (x - μ) / σ in place. An input's value is γ x̂, and another's f(γ x̂ + β)."""
    widths, activation, weights, _ = network
    lines = memory.standardised
    stride = lines.shape[1]
    hidden = begin > 0
    for unit in range(begin, end):
        mean = memory.means[unit]
        inverse = _inverse_deviation(memory.variances[unit], hidden)
        scale = weights.scales[unit]
        shift = weights.shifts[unit - widths[0]] if hidden else np.float32(0)
        for at in range(unit * stride, unit * stride + len(memory.numbers), simd.WIDTH):
            standardised = (simd.load(lines, at) - mean) * inverse
            simd.store(lines, at, standardised)
            value = standardised * scale + shift
            if hidden:
                value = simd.tanh(value) if activation == TANH else simd.maximum(value, 0.0)
            simd.store(memory.values, at, value)


@kernel
def _backward(network: NormalisedArrays, memory: _Memory, first: int, count: int) -> None:
    """Go down from the outputs' deltas. Through the statistics, they reach every row."""
    widths, _, weights, gradient = network
    values = memory.values
    stride = values.shape[1]
    y = len(values) - widths[-1]  # the line of the layer's first output
    for unit in range(y, len(values)):
        _fill_spare(values, unit, count, np.float32(0))
        sums = simd.splat(0.0)
        for at in range(unit * stride, unit * stride + count, simd.WIDTH):
            sums += simd.load(values, at)
        gradient.shifts[unit - widths[0]] = simd.total(sums)

    start = len(weights.matrices)
    for layer in range(len(widths) - 2, -1, -1):
        inputs = widths[layer]
        outputs = widths[layer + 1]
        start -= inputs * outputs
        x = y - inputs
        own = gradient.matrices[start : start + inputs * outputs]
        own.fill(0)
        sources = values if layer else memory.standardised
        shifted = sources.reshape(-1)[x * stride + first : y * stride + first]
        deltas = values[y : y + outputs]
        add_layer_gradient(shifted.reshape(inputs, stride), deltas, count, own, memory.panel)
        if not layer:
            break
        multiply(
            Matrix(pointer(weights.matrices, start), outputs, 1),
            Matrix(line(values, y), stride, 1),
            Matrix(pointer(values, x * stride + first), stride, 1),
            (inputs, outputs, count),
            matrix.PLAIN,
            line(values, x),
        )
        for unit in range(x, y):
            _back_through_norm(network, memory, unit, first, count)
        first = 0
        count = len(memory.numbers)
        y = x
    _share_with_input_scales(network)


@routine
def _back_through_norm(
    network: NormalisedArrays, memory: _Memory, unit: int, first: int, count: int
) -> None:
    """Carry a hidden unit's deltas, which only these rows have, to before its batch norm.

    With δ before the activation, that gives γ / σ (δ - mean(δ) - x̂ mean(δ x̂)).
    """
    widths, activation, weights, gradient = network
    deltas = memory.values
    rows = len(memory.numbers)
    own = line(deltas, unit)
    for row in range(first):
        own[row] = 0
    for row in range(first + count, rows + -rows % simd.WIDTH):
        own[row] = 0

    begin = unit * deltas.shape[1]
    scale = weights.scales[unit]
    shift = weights.shifts[unit - widths[0]]
    sums = products = simd.splat(0.0)
    for at in range(begin, begin + rows, simd.WIDTH):
        standardised = simd.load(memory.standardised, at)
        drive = standardised * scale + shift
        delta = simd.load(deltas, at)
        if activation == TANH:
            value = simd.tanh(drive)
            delta *= 1.0 - value * value
        else:
            delta = simd.select(drive > 0.0, delta, 0.0)
        simd.store(deltas, at, delta)
        sums += delta
        products += delta * standardised
    gradient.shifts[unit - widths[0]] = of_shift = simd.total(sums)
    gradient.scales[unit] = of_scale = simd.total(products)

    share = np.float32(1 / rows)
    gain = scale * _inverse_deviation(memory.variances[unit], hidden=True)
    for at in range(begin, begin + rows, simd.WIDTH):
        explained = simd.load(memory.standardised, at) * (of_scale * share) + of_shift * share
        simd.store(deltas, at, (simd.load(deltas, at) - explained) * gain)
    _fill_spare(deltas, unit, rows, np.float32(0))


@subroutine
def _share_with_input_scales(network: NormalisedArrays) -> None:
    """Turn G = x̂ δyᵀ, which the first layer's gradient holds, into δW = γ G and δγ = Σ W G.

    So no deltas need to be carried to the inputs.
    """
    widths, _, weights, gradient = network
    for source in range(widths[0]):
        row = pointer(weights.matrices, source * widths[1])
        products = pointer(gradient.matrices, source * widths[1])
        scale = weights.scales[source]
        total = np.float32(0)
        for unit in range(widths[1]):
            total += row[unit] * products[unit]
            products[unit] *= scale
        gradient.scales[source] = total


@routine
def _fill_spare(lines: np.ndarray, unit: int, rows: int, number: np.float32) -> None:
    """Fill what the rows leave over of their last vector."""
    own = line(lines, unit)
    for row in range(rows, rows + -rows % simd.WIDTH):
        own[row] = number


@routine
def _inverse_deviation(variance: np.float32, hidden: bool) -> np.float32:
    epsilon = np.float32(EPSILON if hidden else INPUT_EPSILON)
    return np.float32(1) / np.float32(math.sqrt(variance + epsilon))


@kernel
def normalise_weights(widths: np.ndarray, matrices: np.ndarray) -> None:
    """Scale each unit's incoming weights to a length of 1."""
    start = 0
    for layer in range(len(widths) - 1):
        outputs = widths[layer + 1]
        end = start + widths[layer] * outputs
        squares = np.zeros(outputs, np.float32)
        for first in range(start, end, outputs):
            row = pointer(matrices, first)
            for unit in range(outputs):
                squares[unit] += row[unit] * row[unit]
        factors = np.float32(1) / np.sqrt(squares)
        for first in range(start, end, outputs):
            row = pointer(matrices, first)
            for unit in range(outputs):
                row[unit] *= factors[unit]
        start = end


def plain_size(widths: Sequence[int]) -> int:
    """Return how many weights and biases `fold` writes."""
    return int(np.add(widths[:-1], 1) @ np.array(widths[1:]))


@kernel
def fold(widths: np.ndarray, weights: Parameters, plain: np.ndarray) -> None:
    """Write the plain perceptron that equals this network under its running statistics."""
    gains = np.ones(widths.sum(), np.float32)  # A unit's norm is x → gain x + offset.
    offsets = np.zeros(widths.sum(), np.float32)
    offsets[widths[0] :] = weights.shifts
    for unit in range(len(weights.scales)):
        inverse = _inverse_deviation(weights.variances[unit], hidden=unit >= widths[0])
        gains[unit] = weights.scales[unit] * inverse
        offsets[unit] -= gains[unit] * weights.means[unit]

    start = 0  # of the layer's matrix, which has no row of biases
    x = 0
    for layer in range(len(widths) - 1):
        inputs = widths[layer]
        outputs = widths[layer + 1]
        y = x + inputs
        first = start + y - widths[0]  # Each earlier layer has added its biases.
        biases = pointer(plain, first + inputs * outputs)
        output_gains = pointer(gains, y)
        for unit in range(outputs):
            biases[unit] = offsets[y + unit]
        for source in range(inputs):
            row = pointer(weights.matrices, start + source * outputs)
            folded = pointer(plain, first + source * outputs)
            for unit in range(outputs):
                folded[unit] = row[unit] * output_gains[unit]
            if not layer:  # The inputs' own norm goes into the first layer too.
                gain = gains[source]
                offset = offsets[source]
                for unit in range(outputs):
                    biases[unit] += offset * folded[unit]
                    folded[unit] *= gain
        start += inputs * outputs
        x = y
