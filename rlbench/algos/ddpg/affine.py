"""x @ weight + bias, through oneDNN for large products.

Torch's default, MKL, leaves half of an AMD core's vector width unused. oneDNN uses all of it on
any x86 CPU, but costs more per call.
"""

from typing import Any

import torch
from torch import Tensor

LARGE = 3_000_000  # multiplications, from which oneDNN wins

_WIDE_CPU = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_linear = getattr(torch.ops.mkldnn, "_linear_pointwise", None) if _WIDE_CPU else None


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if _linear and x.shape[0] * weight.numel() >= LARGE and x.is_cpu:
        result: Tensor = _LargeAffine.apply(x, weight, bias)
        return result
    return torch.addmm(bias, x, weight)


def _times_transposed(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    assert _linear
    product: Tensor = _linear.default(a, b, bias, "none", [], "")
    return product


class _LargeAffine(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _times_transposed(x, weight.T, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        for_x, for_weight, for_bias = context.needs_input_grad
        return (
            _times_transposed(gradient, weight) if for_x else None,
            _times_transposed(x.T, gradient.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
