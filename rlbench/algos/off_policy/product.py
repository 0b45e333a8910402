"""Matrix products for small networks.

At these sizes torch's CPU library is slow to start, and on AMD cores it uses half the vector
width. Where there is AVX-512, the tile of `rlbench.kernels.simd` is about twice as fast.
"""

import numpy as np
import torch
from torch import Tensor

from rlbench.kernels import simd
from rlbench.kernels.jit import kernel

_WIDE_CPU = torch.backends.cpu.get_cpu_capability() == "AVX512"


def product(a: Tensor, b: Tensor, out: Tensor) -> Tensor:
    """a @ b, written to `out`, whose rows must be contiguous."""
    if not (_WIDE_CPU and a.is_cpu and b.shape[1] >= simd.WIDTH):
        return torch.mm(a, b, out=out)
    _product(a.numpy(), (b if b.stride(1) == 1 else b.contiguous()).numpy(), out.numpy())
    return out


@kernel
def _product(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """The last tiles overlap those before them, and compute the same numbers again."""
    (rows, depth), last = a.shape, b.shape[1] - simd.WIDTH
    a_row, a_step, b_step, out_row = (
        a.strides[0] // 4,
        a.strides[1] // 4,
        b.strides[0] // 4,
        out.strides[0] // 4,
    )
    for column in range(0, b.shape[1], 2 * simd.WIDTH):
        left, right = min(column, last), min(column + simd.WIDTH, last)
        for r0 in range(0, rows, 4):
            r = (r0, min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1))
            starts = (r[0] * a_row, r[1] * a_row, r[2] * a_row, r[3] * a_row)
            lefts, rights = simd.tile(a, (starts, starts), a_step, b, (left, right), b_step, depth)
            for i in range(4):
                simd.store(out, r[i] * out_row + left, lefts[i])
                simd.store(out, r[i] * out_row + right, rights[i])
