"""Perceptrons whose weights, and whose optimiser's moments, each lie in one flat tensor.

So an Adam step or a target update is a few operations whatever the depth, an actor travels to
workers as it is (the layout is that of `models.mlp`), and Hogwild can share it all.
"""

import itertools
import math

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.ddpg.affine import affine

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
LAST_LAYER_RANGE = 3e-3  # so that first actions and values are near zero


def parameter_count(widths: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(widths))


def initial_weights(widths: list[int], rng: np.random.Generator) -> np.ndarray:
    ranges = [1 / math.sqrt(inputs) for inputs in widths[:-2]] + [LAST_LAYER_RANGE]
    layers = zip(ranges, itertools.pairwise(widths), strict=True)
    parts = [rng.uniform(-r, r, (inputs + 1) * outputs) for r, (inputs, outputs) in layers]
    return np.concatenate(parts).astype(np.float32)


class Perceptron:
    def __init__(self, widths: list[int], activation: str, flat: Tensor, learns: bool) -> None:
        self.flat, self.relu = flat, activation == "relu"
        shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(widths)]
        blocks = flat.split([rows * columns for rows, columns in shapes])
        matrices = [block.view(shape) for block, shape in zip(blocks, shapes, strict=True)]
        self.frozen = [(matrix[:-1], matrix[-1]) for matrix in matrices]
        self.layers = [
            (weight.detach().requires_grad_(learns), bias.detach().requires_grad_(learns))
            for weight, bias in self.frozen
        ]
        self.parameters = [tensor for layer in self.layers for tensor in layer]

    def __call__(self, x: Tensor, frozen: bool = False) -> Tensor:
        """With `frozen`, gradients reach the input but not the weights."""
        *hidden, (weight, bias) = self.frozen if frozen else self.layers
        for w, b in hidden:
            x = affine(x, w, b)
            x = x.relu_() if self.relu else x.tanh_()
        return affine(x, weight, bias)


class Adam:
    def __init__(self, weights: Tensor, parameters: list[Tensor], memory: Tensor) -> None:
        """`parameters` are the views that make up `weights`. `memory` holds 2 x weights + 1."""
        self.weights, self.parameters = weights, parameters
        self.first, self.second, self.steps = memory.split([len(weights), len(weights), 1])

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        parts = torch.autograd.grad(loss, self.parameters)
        gradient = torch.cat([part.reshape(-1) for part in parts])
        steps = self.steps.add_(1).item()
        self.first.lerp_(gradient, 1 - BETA1)
        self.second.lerp_(gradient.square_(), 1 - BETA2)
        correction = math.sqrt(1 - BETA2**steps)
        spread = torch.sqrt(self.second, out=gradient).add_(EPSILON * correction)
        size = learning_rate * correction / (1 - BETA1**steps)
        self.weights.addcdiv_(self.first, spread, value=-size)
