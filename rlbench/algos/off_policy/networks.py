"""Perceptrons whose weights, and whose optimiser's moments, each lie in one flat tensor.

So an Adam step or a target update is a few operations whatever the depth, an actor travels to
workers as it is (the layout is that of `models.mlp`), and Hogwild can share it all. Gradients
are written out by hand, since at these sizes autograd costs more than the arithmetic. The tests
hold them against autograd's.
"""

import itertools
import math

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.off_policy.product import product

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
    def __init__(
        self, widths: list[int], activation: str, weights: Tensor, gradient: Tensor, rows: int
    ) -> None:
        """`weights` and `gradient` are flat, and every batch has `rows` rows."""
        self.flat, self.relu = weights, activation == "relu"
        shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(widths)]
        self.matrices, self.gradients = (_as_matrices(flat, shapes) for flat in (weights, gradient))
        # Each layer's input ends in a column of ones, which meets the bias row.
        self.inputs = [weights.new_ones(rows, width + 1) for width in widths[:-1]]
        self.outputs = [x[:, :-1] for x in self.inputs[1:]] + [weights.new_empty(rows, widths[-1])]
        self.slopes = [weights.new_empty(rows, width) for width in widths[:-1]]
        self.ones = weights.new_ones(rows, 1)

    def __call__(self, *parts: Tensor) -> Tensor:
        """The outputs for the parts side by side, valid until the next call."""
        torch.cat([*parts, self.ones], dim=1, out=self.inputs[0])
        for x, matrix, y in zip(self.inputs, self.matrices, self.outputs, strict=True):
            product(x, matrix, y)
            if y is not self.outputs[-1]:
                y.relu_() if self.relu else y.tanh_()
        return y

    def set_gradient(self, slope: Tensor) -> None:
        """Fill in the weights' gradient, from the loss's slope at the last call's outputs."""
        for layer in reversed(range(len(self.matrices))):
            product(self.inputs[layer].T, slope, self.gradients[layer])
            slope = self._back(layer, slope) if layer else slope

    def input_slope(self, slope: Tensor) -> Tensor:
        """The same slope, carried back to the last call's inputs."""
        for layer in reversed(range(len(self.matrices))):
            slope = self._back(layer, slope)
        return slope

    def _back(self, layer: int, slope: Tensor) -> Tensor:
        slope = product(slope, self.matrices[layer][:-1].T, self.slopes[layer])
        if not layer:
            return slope
        y = self.outputs[layer - 1]
        return slope.mul_(y.sign() if self.relu else 1 - y * y)


def _as_matrices(flat: Tensor, shapes: list[tuple[int, int]]) -> list[Tensor]:
    blocks = flat.split([rows * columns for rows, columns in shapes])
    return [block.view(shape) for block, shape in zip(blocks, shapes, strict=True)]


class Adam:
    def __init__(self, weights: Tensor, gradient: Tensor, memory: Tensor) -> None:
        """`memory` holds both moments and the step count."""
        self.weights, self.gradient = weights, gradient
        self.first, self.second, self.steps = memory.split([len(weights), len(weights), 1])

    def step(self, learning_rate: float) -> None:
        """Descend. The gradient is used up as scratch space."""
        steps = self.steps.add_(1).item()
        self.first.lerp_(self.gradient, 1 - BETA1)
        self.second.lerp_(self.gradient.square_(), 1 - BETA2)
        correction = math.sqrt(1 - BETA2**steps)
        spread = torch.sqrt(self.second, out=self.gradient).add_(EPSILON * correction)
        size = learning_rate * correction / (1 - BETA1**steps)
        self.weights.addcdiv_(self.first, spread, value=-size)
