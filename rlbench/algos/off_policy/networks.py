"""An actor, its critics and their targets, as torch modules whose weights lie in flat tensors.

So an Adam step or a target update is a few operations whatever the depth, an actor travels to
workers as it is (the layout is that of `policies.mlp`), and Hogwild can share it all.
"""

import itertools
import math

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies.torch_network import perceptron, seeded

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
MAX_RATIO = 7.3  # of Adam's first moment to the root of its second, with these betas
LAST_LAYER_RANGE = 3e-3  # so that first actions and values are near zero


class Actor(nn.Module):
    """From inputs to actions in [-1, 1]."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.tanh(self.network(inputs))


class Critic(nn.Module):
    """From inputs and actions to (rows, outputs): one value, or the logits of a distribution."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, actions: Tensor) -> Tensor:
        outputs: Tensor = self.network(torch.cat([inputs, actions], dim=1))
        return outputs


class Adam:
    """Adam (Kingma and Ba 2015) on a flat tensor, with its state in another."""

    def __init__(self, weights: Tensor, gradient: Tensor, state: Tensor) -> None:
        """`state` holds both moments, and then the step count."""
        self.weights, self.gradient = weights, gradient
        self.first, self.second, self.steps = state.split([len(weights), len(weights), 1])
        self.shared = False
        self.parameters: list[nn.Parameter] = []  # the views of `weights` that autograd knows

    def differentiate(self, loss: Tensor) -> None:
        """Set `gradient` to that of a loss in these weights alone."""
        self.gradient.zero_()
        loss.backward(inputs=self.parameters)

    def step(self, learning_rate: float) -> None:
        """Move against `gradient`, which is used up as scratch space."""
        steps = self.steps.add_(1).item()
        self.first.lerp_(self.gradient, 1 - BETA1)
        self.second.lerp_(self.gradient.square_(), 1 - BETA2)
        correction = math.sqrt(1 - BETA2**steps)
        spread = torch.sqrt(self.second, out=self.gradient).add_(EPSILON * correction)
        size = learning_rate * correction / (1 - BETA1**steps)
        if self.shared:  # another process may have added to one moment and not yet to the other
            ratio = torch.div(self.first, spread, out=spread).clamp_(-MAX_RATIO, MAX_RATIO)
            self.weights.sub_(ratio, alpha=size)
        else:
            self.weights.addcdiv_(self.first, spread, value=-size)


class ActorCritic:
    """All the networks of a learner, on one vector: the weights, and then both Adams' state."""

    def __init__(self, widths: list[list[int]], activation: str, vector: Tensor) -> None:
        """`widths` lists the layers of the actor, and then those of each critic."""
        self.widths, self.activation, self.vector = widths, activation, vector
        self.sizes = [_parameter_count(layers) for layers in widths]
        actor, total = self.sizes[0], sum(self.sizes)
        self.weights, *states = vector.split([total, 2 * actor + 1, 2 * (total - actor) + 1])
        self.target_weights, self.gradient = self.weights.clone(), torch.zeros_like(self.weights)
        self.actor_adam = Adam(self.weights[:actor], self.gradient[:actor], states[0])
        self.critic_adam = Adam(self.weights[actor:], self.gradient[actor:], states[1])

        self.actor, self.critics = self._modules(self.weights)
        self.target_actor, self.target_critics = self._modules(self.target_weights)
        for target in (self.target_actor, *self.target_critics):
            target.requires_grad_(False)
        self.actor_adam.parameters = list(self.actor.parameters())
        self.critic_adam.parameters = [p for critic in self.critics for p in critic.parameters()]

    def move_targets(self, tau: float) -> None:
        self.target_weights.lerp_(self.weights, tau)

    def matrices(self, flat: Tensor) -> list[list[Tensor]]:
        """For each network, views of its layers as (inputs + 1, outputs), with the bias last."""
        networks = []
        for widths, own in zip(self.widths, flat.split(self.sizes), strict=True):
            shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(widths)]
            blocks = own.split([rows * columns for rows, columns in shapes])
            networks.append([b.view(shape) for b, shape in zip(blocks, shapes, strict=True)])
        return networks

    def _modules(self, flat: Tensor) -> tuple[Actor, list[Critic]]:
        with seeded(0):  # the weights that they draw are replaced at once
            modules = [perceptron(widths, self.activation) for widths in self.widths]
        layers = [layer for module in modules for layer in module if isinstance(layer, nn.Linear)]
        matrices, gradients = (itertools.chain(*self.matrices(t)) for t in (flat, self.gradient))
        for layer, matrix, gradient in zip(layers, matrices, gradients, strict=True):
            layer.weight, layer.bias = nn.Parameter(matrix[:-1].T), nn.Parameter(matrix[-1])
            layer.weight.grad, layer.bias.grad = gradient[:-1].T, gradient[-1]
        return Actor(modules[0]), [Critic(module) for module in modules[1:]]


def initial_vector(widths: list[list[int]], rng: np.random.Generator) -> np.ndarray:
    """For an `ActorCritic`: uniform weights as in Lillicrap et al. (2016), and fresh Adams."""
    parts = []
    for layers in widths:
        ranges = [1 / math.sqrt(inputs) for inputs in layers[:-2]] + [LAST_LAYER_RANGE]
        for limit, (inputs, outputs) in zip(ranges, itertools.pairwise(layers), strict=True):
            parts.append(rng.uniform(-limit, limit, (inputs + 1) * outputs))
    weights = np.concatenate(parts).astype(np.float32)
    return np.concatenate([weights, np.zeros(2 * len(weights) + 2, np.float32)])


def _parameter_count(widths: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(widths))
