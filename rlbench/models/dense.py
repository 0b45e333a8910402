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
    """A tile at the end of a member's rows, or of the columns, repeats its last row or vector."""
    inputs, width, stride = weights.shape[1] - 1, weights.shape[2], x.shape[1]
    r0 = 0
    while r0 < len(x):
        r3 = r0
        while r3 < min(r0 + 3, len(x) - 1) and members[r3 + 1] == members[r0]:
            r3 += 1
        rows = (r0, min(r0 + 1, r3), min(r0 + 2, r3), r3)
        starts = (r0 * stride, rows[1] * stride, rows[2] * stride, r3 * stride)
        base = members[r0] * (inputs + 1) * width
        for left in range(0, width, 2 * simd.WIDTH):
            right = min(left + simd.WIDTH, width - simd.WIDTH)
            sums = simd.tile(x, starts, 1, weights, (base + left, base + right), width, inputs)
            bias = base + inputs * width
            _finish(out, rows, left, sums[0], simd.load(weights, bias + left), activation)
            if right != left:
                _finish(out, rows, right, sums[1], simd.load(weights, bias + right), activation)
        r0 = r3 + 1


@inline
def _finish(
    out: np.ndarray,
    rows: tuple[int, int, int, int],
    column: int,
    sums: tuple[simd.Vector, ...],
    bias: simd.Vector,
    activation: int,
) -> None:
    for i in range(4):
        simd.store(out, rows[i] * out.shape[1] + column, _activate(sums[i] + bias, activation))
