"""A perceptron's compiled forward and backward passes, as one autograd function.

Any loss can be built on it, and autograd then has one node to visit in place of four a layer.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench.kernels.backprop import Backprop


def plain_pass(inputs: Tensor, layers: Sequence[Tensor], activation: str) -> Tensor:
    """Return a perceptron's outputs in torch. The last row of each layer is its bias."""
    *hidden, last = layers
    for layer in hidden:
        inputs = getattr(torch, activation)(torch.addmm(layer[-1], inputs, layer[:-1]))
    return torch.addmm(last[-1], inputs, last[:-1])


def compiled_pass(inputs: Tensor, layers: Sequence[Tensor], activation: str) -> Tensor:
    """Return what `plain_pass` does, from the kernels if they take such inputs."""
    shaped = inputs.ndim == 2 and len(inputs) > 0 and inputs.shape[1] == len(layers[0]) - 1
    if not (shaped and inputs.is_cpu and inputs.dtype == torch.float32):
        return plain_pass(inputs, layers, activation)
    outputs: Tensor = _CompiledPass.apply(activation, inputs, *layers)
    return outputs


class _Loan:
    """Memory for one call's weights and activations, which is lent again once its graph is gone."""

    def __init__(self, widths: Sequence[int], activation: str, rows: int) -> None:
        self._spares = _spares(tuple(widths), activation, rows)
        if self._spares:
            self.passes = self._spares.pop()
        else:
            size = sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(widths))
            self.passes = Backprop(widths, activation, *np.empty((2, size), np.float32))

    def __del__(self) -> None:
        self._spares.append(self.passes)


@functools.lru_cache(maxsize=16)
def _spares(widths: tuple[int, ...], activation: str, rows: int) -> list[Backprop]:
    """Return the passes of this shape that no call is using. Fresh memory is slow to get."""
    return []


class _CompiledPass(torch.autograd.Function):
    """Each call keeps its own activations, so that a loss may call a network many times."""

    @staticmethod
    def forward(ctx: Any, activation: str, inputs: Tensor, *layers: Tensor) -> Tensor:
        matrices = [layer.detach().numpy() for layer in layers]
        widths = [inputs.shape[1], *(matrix.shape[1] for matrix in matrices)]
        ctx.loan = _Loan(widths, activation, len(inputs))
        ctx.passes = ctx.loan.passes
        np.concatenate(matrices, axis=None, out=ctx.passes.weights)
        ctx.activation = activation
        ctx.save_for_backward(inputs, *layers)
        return torch.from_numpy(ctx.passes(inputs.numpy(force=True)).copy())

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        (output_gradient,) = output_gradients
        if torch.is_grad_enabled():  # The gradient is itself to be differentiated.
            return None, *_differentiable_gradients(ctx, output_gradient)

        passes: Backprop = ctx.passes
        _, *layers = ctx.saved_tensors
        _, for_inputs, *for_layers = ctx.needs_input_grad
        gradient = output_gradient.numpy(force=True)
        input_gradient = None
        if for_inputs:
            input_gradient = torch.from_numpy(passes.input_gradient(gradient).copy())
        if not any(for_layers):
            return None, input_gradient, *[None] * len(layers)

        passes.backward(gradient)
        layer_gradients = []
        start = 0
        for layer in layers:
            part = passes.gradient[start : start + layer.numel()]
            layer_gradients.append(torch.from_numpy(part.reshape(layer.shape).copy()))
            start += len(part)
        return None, input_gradient, *layer_gradients


def _differentiable_gradients(ctx: Any, output_gradient: Tensor) -> list[Tensor | None]:
    """Return the gradients by torch's own operations, as a gradient penalty needs them."""
    # Views keep these apart from any other use of the same tensors, such as in making the inputs.
    inputs, *layers = tensors = [tensor.view_as(tensor) for tensor in ctx.saved_tensors]
    outputs = plain_pass(inputs, layers, ctx.activation)
    wanted = [tensor for tensor in tensors if tensor.requires_grad]
    found = iter(torch.autograd.grad(outputs, wanted, output_gradient, create_graph=True))
    return [next(found) if tensor.requires_grad else None for tensor in tensors]
