"""The gradients of DDPG's two losses for perceptrons on the CPU, written out by hand.

At these sizes autograd costs more than the arithmetic. A test holds the two equal.
"""

import torch
from torch import Tensor

from rlbench.algos.off_policy.critics import Head
from rlbench.algos.off_policy.networks import ActorCritic
from rlbench.algos.off_policy.product import product
from rlbench.algos.off_policy.replay.transitions import Transitions


class Perceptron:
    """Forward and backward passes for batches of one size, in buffers that are made once."""

    def __init__(
        self, matrices: list[Tensor], gradients: list[Tensor], activation: str, rows: int
    ) -> None:
        self.matrices, self.gradients, self.relu = matrices, gradients, activation == "relu"
        # Each layer's input ends in a column of ones, which meets the bias row.
        self.inputs = [torch.ones(rows, len(matrix)) for matrix in matrices]
        last = torch.empty(rows, matrices[-1].shape[1])
        self.outputs = [x[:, :-1] for x in self.inputs[1:]] + [last]
        self.input_gradients = [torch.empty(rows, len(matrix) - 1) for matrix in matrices]
        self.ones = torch.ones(rows, 1)

    def __call__(self, *parts: Tensor) -> Tensor:
        """The outputs for the parts side by side, valid until the next call."""
        torch.cat([*parts, self.ones], dim=1, out=self.inputs[0])
        for x, matrix, y in zip(self.inputs, self.matrices, self.outputs, strict=True):
            product(x, matrix, y)
            if y is not self.outputs[-1]:
                y.relu_() if self.relu else y.tanh_()
        return y

    def set_gradient(self, gradient: Tensor) -> None:
        """Fill in the weights' gradient, from the loss's at the last call's outputs."""
        for layer in reversed(range(len(self.matrices))):
            product(self.inputs[layer].T, gradient, self.gradients[layer])
            gradient = self._back(layer, gradient) if layer else gradient

    def input_gradient(self, gradient: Tensor) -> Tensor:
        """Carry a gradient at the last call's outputs back to its inputs."""
        for layer in reversed(range(len(self.matrices))):
            gradient = self._back(layer, gradient)
        return gradient

    def _back(self, layer: int, gradient: Tensor) -> Tensor:
        gradient = product(gradient, self.matrices[layer][:-1].T, self.input_gradients[layer])
        if not layer:
            return gradient
        y = self.outputs[layer - 1]
        return gradient.mul_(y.sign() if self.relu else 1 - y * y)


class CompiledGradients:
    """Works on the weights of an `ActorCritic`, and writes to its `gradient`."""

    def __init__(self, nets: ActorCritic, rows: int) -> None:
        def perceptrons(flat: Tensor) -> list[Perceptron]:
            pairs = zip(nets.matrices(flat), nets.matrices(nets.gradient), strict=True)
            return [Perceptron(own, gradients, nets.activation, rows) for own, gradients in pairs]

        self.rows = rows
        self.actor, *self.critics = perceptrons(nets.weights)
        self._target_actor, *self.target_critics = perceptrons(nets.target_weights)

    def target_actor(self, inputs: Tensor) -> Tensor:
        return self._target_actor(inputs).tanh_()

    def of_critic_loss(
        self, head: Head, batch: Transitions[Tensor], target: Tensor, weights: Tensor | None
    ) -> Tensor:
        """Returns the first critic's outputs."""
        shares = 1 / self.rows if weights is None else weights[:, None] / self.rows
        for critic in self.critics:
            outputs = critic(batch.inputs, batch.actions)
            critic.set_gradient(head.loss_gradient(outputs, target).mul_(shares))
        return self.critics[0].outputs[-1].clone()

    def of_actor_loss(self, head: Head, inputs: Tensor, action_l2: float) -> None:
        actions, critic = self.actor(inputs).tanh(), self.critics[0]
        gain = critic.input_gradient(head.value_gradient(critic(inputs, actions)))
        gradient = actions * (2 * action_l2 / actions.shape[1]) - gain[:, inputs.shape[1] :]
        self.actor.set_gradient(gradient.mul_(1 - actions * actions).div_(self.rows))
