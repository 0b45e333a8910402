"""Matrix products for small networks.

At these sizes torch's CPU library is slow to start, and on AMD cores it uses half the vector
width. Where there is AVX-512, the tile of `rlbench.kernels.simd` is about twice as fast.
"""

import torch
from torch import Tensor

from rlbench.kernels import simd
from rlbench.kernels.matrix import multiply

_WIDE_CPU = torch.backends.cpu.get_cpu_capability() == "AVX512"


def product(a: Tensor, b: Tensor, out: Tensor) -> Tensor:
    """a @ b, written to `out`, whose rows must be contiguous."""
    if not (_WIDE_CPU and a.is_cpu and b.shape[1] >= simd.WIDTH):
        return torch.mm(a, b, out=out)
    multiply(a.numpy(), (b if b.stride(1) == 1 else b.contiguous()).numpy(), out.numpy())
    return out
