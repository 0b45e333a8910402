"""Dense layers for a population: each row uses its own member's weights.

Unlike BLAS, the kernel adds in one fixed order, so a row's result never depends on its batch.
"""

import numpy as np

from rlbench import simd
from rlbench.jit import inline, kernel

ACTIVATIONS = {"identity": 0, "tanh": 1, "relu": 2}
ALIGNMENT = 64  # bytes; a vector load across two cache lines costs double


class Dense:
    def __init__(self, weights: np.ndarray, activation: str = "identity") -> None:
        """`weights` is (members, inputs + 1, outputs), with the bias as each member's last row."""
        members, rows, self.outputs = weights.shape
        self.weights = _aligned_zeros((members, rows, simd.padded(self.outputs)))
        self.weights[:, :, : self.outputs] = weights
        self.activation = ACTIVATIONS[activation]
        self._out = _aligned_zeros((0, simd.padded(self.outputs)))

    def __call__(self, inputs: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Outputs, padded with zeros to whole vectors and valid until the next call.

        `inputs` is float32 and C-contiguous, and may have spare columns.
        """
        if len(inputs) > len(self._out):
            self._out = _aligned_zeros((len(inputs), self._out.shape[1]))
        _dense(inputs, self.weights, members, self.activation, self._out)
        return self._out[: len(inputs)]


def _aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    size = int(np.prod(shape))
    buffer = np.zeros(size + ALIGNMENT // 4, dtype=np.float32)
    start = -buffer.ctypes.data % ALIGNMENT // 4
    return buffer[start : start + size].reshape(shape)


@inline
def _activate(x: simd.Vector, activation: int) -> simd.Vector:
    if activation == 1:
        return simd.tanh(x)
    return simd.maximum(x, 0.0) if activation == 2 else x


@kernel
def _dense(
    x: np.ndarray, weights: np.ndarray, members: np.ndarray, activation: int, out: np.ndarray
) -> None:
    """Works in tiles of four rows by two vectors: eight sums keep the multipliers busy.

    A tile at the end of a member's rows, or of the columns, repeats its last row or vector.
    """
    inputs, width, stride = weights.shape[1] - 1, weights.shape[2], x.shape[1]
    r0 = 0
    while r0 < len(x):
        r3 = r0
        while r3 < min(r0 + 3, len(x) - 1) and members[r3 + 1] == members[r0]:
            r3 += 1
        r1, r2 = min(r0 + 1, r3), min(r0 + 2, r3)
        base = members[r0] * (inputs + 1) * width
        for left in range(0, width, 2 * simd.WIDTH):
            right = min(left + simd.WIDTH, width - simd.WIDTH)
            a0 = a1 = a2 = a3 = simd.load(weights, base + inputs * width + left)
            b0 = b1 = b2 = b3 = simd.load(weights, base + inputs * width + right)
            for i in range(inputs):
                a = simd.load(weights, base + i * width + left)
                b = simd.load(weights, base + i * width + right)
                x0 = simd.load_repeated(x, r0 * stride + i)
                x1 = simd.load_repeated(x, r1 * stride + i)
                x2 = simd.load_repeated(x, r2 * stride + i)
                x3 = simd.load_repeated(x, r3 * stride + i)
                a0, a1, a2, a3 = a0 + x0 * a, a1 + x1 * a, a2 + x2 * a, a3 + x3 * a
                b0, b1, b2, b3 = b0 + x0 * b, b1 + x1 * b, b2 + x2 * b, b3 + x3 * b
            _finish(out, (r0, r1, r2, r3), left, (a0, a1, a2, a3), activation)
            if right != left:
                _finish(out, (r0, r1, r2, r3), right, (b0, b1, b2, b3), activation)
        r0 = r3 + 1


@inline
def _finish(
    out: np.ndarray,
    rows: tuple[int, int, int, int],
    column: int,
    sums: tuple[simd.Vector, ...],
    activation: int,
) -> None:
    for i in range(4):
        simd.store(out, rows[i] * out.shape[1] + column, _activate(sums[i], activation))
