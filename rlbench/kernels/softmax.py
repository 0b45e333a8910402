"""The softmax of a network's outputs, which have a line each, as `backprop` lays them out."""

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.jit import inline, kernel
from rlbench.kernels.matrix import line

REACH = 32.0  # A logit counts as at most this far below the largest.
SQUARINGS = 6
TERMS = 7


@kernel
def softmax_with_means(
    logits: np.ndarray, rows: int, atoms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (atoms, rows) of probabilities, and each row's mean atom. It spoils the logits."""
    stride = logits.shape[1]
    sums = np.empty(stride, np.float32)
    means = np.empty(stride, np.float32)
    for first in range(0, rows, simd.WIDTH):
        largest = simd.load(logits, first)
        for atom in range(len(atoms)):
            largest = simd.maximum(largest, simd.load(logits, atom * stride + first))
        total = weighted = simd.splat(0.0)
        for atom in range(len(atoms)):
            weight = _exp(simd.load(logits, atom * stride + first) - largest)
            simd.store(logits, atom * stride + first, weight)
            total += weight
            weighted += weight * simd.load_repeated(atoms, atom)
        simd.store(sums, first, total)
        simd.store(means, first, weighted / total)

    mass = np.empty((len(atoms), rows), np.float32)
    for atom in range(len(atoms)):
        weights = line(logits, atom)
        own = line(mass, atom)
        for row in range(rows):
            own[row] = weights[row] / sums[row]
    return mass, means[:rows]


@inline
def _exp(x: simd.Vector) -> simd.Vector:
    """Return eˣ for x ≤ 0, to five digits: Taylor's series at x / 64, squared six times."""
    small = simd.maximum(x, -REACH) * (1 / 2**SQUARINGS)
    power = simd.splat(1.0)
    for term in range(TERMS, 0, -1):
        power = power * (small * (1 / term)) + 1.0
    for _ in range(SQUARINGS):
        power *= power
    return power
