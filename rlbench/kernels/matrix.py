"""The product of two float32 matrices, tile by tile."""

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.jit import kernel


@kernel
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Write a @ b to `out`. The rows of `b` and `out` are contiguous, and at least a vector long.

    The last tiles overlap those before them, and compute the same numbers again.
    """
    (rows, depth), last = a.shape, b.shape[1] - simd.WIDTH
    a_row, a_step = a.strides[0] // 4, a.strides[1] // 4
    b_step, out_row = b.strides[0] // 4, out.strides[0] // 4
    for column in range(0, b.shape[1], 2 * simd.WIDTH):
        left, right = min(column, last), min(column + simd.WIDTH, last)
        for r0 in range(0, rows, 4):
            r = (r0, min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1))
            starts = (r[0] * a_row, r[1] * a_row, r[2] * a_row, r[3] * a_row)
            lefts, rights = simd.tile(a, (starts, starts), a_step, b, (left, right), b_step, depth)
            for i in range(4):
                simd.store(out, r[i] * out_row + left, lefts[i])
                simd.store(out, r[i] * out_row + right, rights[i])
