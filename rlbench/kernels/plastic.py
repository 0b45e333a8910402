"""Layers whose weights change by Hebbian rules, for one row at a time.

A layer's weights are a `Grid` of lines, each of whole vectors. One side of the layer runs along the
lines, and the other has a number for each line. A hidden layer has a line for each input. The last
has one for each output, since outputs are few and would leave most of a vector empty.

Weights are kept in bounds by a divisor. It is applied when they are next read, which saves a pass.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from rlbench.kernels import simd
from rlbench.kernels.records import routine

TERMS = 4  # A rule has a factor of along · across, one of along, one of across, and a constant.


class Grid(NamedTuple):
    """Where one lane's weights of one layer lie in an array."""

    array: np.ndarray
    start: int
    lines: int
    width: int


@routine
def sum_lines(weights: Grid, scale: float, units: np.ndarray, source: int, target: int) -> None:
    """Write the tanh of the lines' sum, in which each line is weighted by its input."""
    for left in range(0, weights.width, simd.WIDTH):
        total = simd.splat(0.0)
        for line in range(weights.lines):
            vector = simd.load(weights.array, weights.start + line * weights.width + left)
            total += simd.load_repeated(units, source + line) * vector
        simd.store(units, target + left, simd.tanh(total * scale))


@routine
def dot_line(weights: Grid, line: int, units: np.ndarray, source: int) -> float:
    """Return the product of one line with the inputs."""
    total = simd.splat(0.0)
    for left in range(0, weights.width, simd.WIDTH):
        vector = simd.load(weights.array, weights.start + line * weights.width + left)
        total += simd.load(units, source + left) * vector
    product: float = simd.total(total)
    return product


@routine
def learn(
    weights: Grid,
    scale: float,
    rules: np.ndarray,
    first_rule: int,
    units: np.ndarray,
    along: int,
    across: int,
) -> float:
    """Scale the weights, change each by its rule, and return the largest in size, or else 1.

    Each vector of weights has `TERMS` adjacent vectors among the rules.
    """
    largest = simd.splat(1.0)
    for left in range(0, weights.width, simd.WIDTH):
        side = simd.load(units, along + left)
        for line in range(weights.lines):
            place = line * weights.width + left
            rule = first_rule + TERMS * place
            other = simd.load_repeated(units, across + line)
            slope = simd.load(rules, rule) * side + simd.load(rules, rule + 2 * simd.WIDTH)
            rest = simd.load(rules, rule + simd.WIDTH) * side
            rest += simd.load(rules, rule + 3 * simd.WIDTH)
            kept = simd.load(weights.array, weights.start + place) * scale + rest
            changed = slope * other + kept
            simd.store(weights.array, weights.start + place, changed)
            largest = max(largest, abs(changed))
    divisor: float = _largest(largest)
    return divisor


@simd.intrinsic
def _largest(_: Any, vector: Any) -> Any:
    """Return the largest element of a vector that holds no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [values[0].type])
        name = f"llvm.vector.reduce.fmax.v{simd.WIDTH}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, values, fastmath=("nnan",))

    return types.float32(simd.VECTOR_TYPE), emit
