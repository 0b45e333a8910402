"""A learner's torch modules, with all their weights and optimiser state in one flat vector.

So an Adam step or a target update is one operation whatever the depth, an actor travels to workers
as a slice, Hogwild can share it all, and the compiled update works on the same memory.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.algos.gradient.modules import Free, Perceptron
from rlbench.kernels.backprop import Backprop
from rlbench.kernels.optimisers import BETA1, BETA2, EPSILON, adam_step, move_towards


class Adam:
    """Adam (Kingma and Ba 2015) for some modules, whose weights lie side by side."""

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        self.parameters = [p for module in modules for p in module.parameters()]
        self.size = sum(parameter.numel() for parameter in self.parameters)

    def work_in(self, weights: Tensor, gradient: Tensor, state: Tensor) -> None:
        """`state` holds both moments, and then the step count."""
        self.weights, self.gradient, self.state = weights, gradient, state
        _bind(self.parameters, weights, gradient)
        self._arrays = [t.numpy() for t in (weights, gradient, state)] if weights.is_cpu else None

    @property
    def steps(self) -> int:
        return int(self.state[-1].item())

    def differentiate(self, loss: Tensor) -> None:
        """Set `gradient` to that of a loss in these weights alone."""
        self.gradient.zero_()
        loss.backward(inputs=[p for p in self.parameters if p.requires_grad])

    def step(self, rate: float) -> None:
        if self._arrays:
            weights, gradient, state = self._arrays
            adam_step(weights, gradient, state, rate)
            return
        first, second, count = self.state.split([self.size, self.size, 1])
        steps = count.add_(1).item()
        first.lerp_(self.gradient, 1 - BETA1)
        second.lerp_(self.gradient.square(), 1 - BETA2)
        spread = (second / (1 - BETA2**steps)).sqrt_().add_(EPSILON)
        self.weights.addcdiv_(first, spread, value=-rate / (1 - BETA1**steps))


class Networks:
    """Groups of modules, each group with its own Adam, and a target copy of every module."""

    def __init__(self, groups: Sequence[Sequence[nn.Module]], device: str) -> None:
        self.online = [module.to(device) for group in groups for module in group]
        self.targets = [copy.deepcopy(module).requires_grad_(False) for module in self.online]
        self.adams = [Adam(group) for group in groups]
        weights = torch.cat([p.detach().flatten() for adam in self.adams for p in adam.parameters])
        self.target_weights, self.gradient = weights.clone(), torch.zeros_like(weights)
        _bind([p for module in self.targets for p in module.parameters()], self.target_weights)
        self.work_in(torch.cat([weights, weights.new_zeros(2 * len(weights) + len(groups))]))

    def work_in(self, vector: Tensor) -> None:
        """From now on, use this vector: all the weights, and then each Adam's state."""
        self.vector, sizes = vector, [adam.size for adam in self.adams]
        self.weights, *states = vector.split([sum(sizes), *(2 * size + 1 for size in sizes)])
        parts = self.weights.split(sizes), self.gradient.split(sizes), states
        for adam, *own in zip(self.adams, *parts, strict=True):
            adam.work_in(*own)

    def move_targets(self, share: float) -> None:
        if self.weights.is_cpu:
            move_towards(self.target_weights.numpy(), self.weights.numpy(), share)
        else:
            self.target_weights.lerp_(self.weights, share)

    def clip_gradient(self, max_norm: float) -> None:
        """Scale the gradient of all groups together down to this length."""
        gradient: Any = self.gradient.numpy() if self.gradient.is_cpu else self.gradient
        if (norm := math.sqrt(gradient @ gradient)) > max_norm:
            gradient *= max_norm / norm

    def first_weights(self) -> np.ndarray:
        """A copy of the first module's, as a policy holds them."""
        return self.weights[: _size(self.online[0])].cpu().numpy().copy()

    @property
    def compilable(self) -> bool:
        plain = all(type(module) in (Perceptron, Free) for module in self.online)
        return plain and self.weights.is_cpu

    def compiled(self, targets: bool = False) -> list[Any]:
        """Each perceptron as a `Backprop`, and `Free` numbers as their values and gradient."""
        sizes = [_size(module) for module in self.online]
        flats = self.target_weights if targets else self.weights, self.gradient
        arrays = zip(*(np.split(t.numpy(), np.cumsum(sizes)[:-1]) for t in flats), strict=True)
        return [
            Backprop(module.widths, module.activation, *own)
            if isinstance(module, Perceptron)
            else own
            for module, own in zip(self.online, arrays, strict=True)
        ]


def _size(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _bind(parameters: Sequence[Tensor], weights: Tensor, gradient: Tensor | None = None) -> None:
    """Make the parameters, and their gradients, views of flat tensors."""
    sizes = [parameter.numel() for parameter in parameters]
    for parameter, own in zip(parameters, weights.split(sizes), strict=True):
        parameter.data = own.view(parameter.shape)
    if gradient is not None:
        for parameter, own in zip(parameters, gradient.split(sizes), strict=True):
            parameter.grad = own.view(parameter.shape)
