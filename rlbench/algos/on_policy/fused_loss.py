"""PPO's own loss as one autograd function, for a subclass that adds to `super().loss(batch)`.

The compiled twin finds that loss and its gradient, and autograd sees only what the subclass adds.
The function also gives the actor's outputs, so a term that asks for `self.actor(batch.inputs)`
costs no further pass. Wherever the result could differ from the torch loss's, that one runs.
"""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.gradient.modules import Perceptron
from rlbench.algos.on_policy.ppo_compiled import CompiledPPO, Gradients, kernel_steps

PARTS = ("actor", "log_std", "critic", "distribution")  # of a learner, which its loss reads


class FusedLoss:
    """Stands in for `torch_loss`, as long as the learner keeps the parts that it has now."""

    def __init__(self, learner: Any, torch_loss: Callable[[Any, Any], Tensor]) -> None:
        self.learner = learner
        self.torch_loss = torch_loss
        self.parts = {name: getattr(learner, name) for name in PARTS}
        self.twin: CompiledPPO | None = None
        self.last_batch: Any = None  # whose activations the twin holds

    def compile(self) -> None:
        """Make the twin if it can serve. The learner's networks must have been assembled."""
        learner = self.learner
        methods = SimpleNamespace(
            loss=self.torch_loss,
            outputs_and_values=inspect.getattr_static(learner, "outputs_and_values"),
        )
        tested = CompiledPPO.digest(methods) in CompiledPPO.TESTED
        perceptrons = type(learner.actor) is type(learner.critic) is Perceptron
        compiled = learner.settings.compiled and learner.networks.weights.is_cpu
        if tested and perceptrons and compiled and self._has_its_parts():
            self.twin = CompiledPPO(learner)
            actor_adam, critic_adam, *_ = learner.networks.adams
            self.parameters = [*actor_adam.parameters, *critic_adam.parameters]
            self.gradients = [parameter.grad.numpy() for parameter in self.parameters]

    def takes(self, batch: Any) -> bool:
        """Return whether the twin gives what the torch loss would for this batch."""
        if self.twin is None or not self._has_its_parts():
            return False
        actor = self.learner.actor
        networks = (actor, self.learner.critic)
        if any(network._forward_hooks or network._forward_pre_hooks for network in networks):
            return False
        rows = len(batch.inputs)
        by_output = (rows, actor.widths[-1])
        shapes = [(rows, actor.widths[0]), by_output, (rows,), (rows,), (rows,)]
        plain = all(map(_is_constant, batch[:-1], shapes))
        return plain and rows > 0 and (batch.allowed is None or batch.allowed.shape == by_output)

    def __call__(self, batch: Any) -> Tensor:
        loss: Tensor
        loss, outputs = _Function.apply(self, batch, *self.parameters)
        if torch.is_grad_enabled():
            self.learner.actor.known.offer(batch.inputs, outputs)
        return loss

    def _has_its_parts(self) -> bool:
        return all(getattr(self.learner, name) is part for name, part in self.parts.items())


def _is_constant(column: object, shape: tuple[int, ...]) -> bool:
    """Return whether a column is float32 numbers of this shape, through which no gradient goes."""
    if not isinstance(column, Tensor):
        return False
    return column.shape == shape and column.dtype == torch.float32 and not column.requires_grad


class _Function(torch.autograd.Function):
    """From the parameters to the loss and the actor's outputs."""

    @staticmethod
    def forward(ctx: Any, fused: Any, batch: Any, *parameters: Tensor) -> tuple[Tensor, Tensor]:
        arrays: list[Any] = [None if column is None else column.numpy() for column in batch]
        inputs, *columns = arrays
        found = fused.twin.forward(inputs, kernel_steps(*columns))
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(batch.inputs)  # so that torch notices a change in place
        ctx.fused = fused
        ctx.batch = batch
        ctx.gradients = found.gradients
        ctx.arrays = fused.last_batch = arrays
        loss = np.array(found.loss, np.float32)
        return torch.from_numpy(loss), torch.from_numpy(found.outputs)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple[Tensor | None, ...]:
        for_loss, for_outputs = given
        fused = ctx.fused
        (inputs,) = ctx.saved_tensors
        if torch.is_grad_enabled():  # The gradient is itself to be differentiated.
            return None, None, *_differentiable_gradients(fused, ctx.batch, for_loss, for_outputs)

        if fused.last_batch is not ctx.arrays:  # The loss was called again since.
            fused.twin.actor(inputs.numpy())
            fused.twin.critic(inputs.numpy())
            fused.last_batch = ctx.arrays
        factor = 0.0 if for_loss is None else for_loss.item()
        outputs, log_std, values = ctx.gradients
        if factor != 1:
            outputs, log_std, values = (factor * own for own in ctx.gradients)
        if for_outputs is not None:
            outputs = outputs + for_outputs.numpy()
        fused.twin.backward(Gradients(outputs, log_std, values))
        return None, None, *[torch.from_numpy(own.copy()) for own in fused.gradients]


def _differentiable_gradients(
    fused: FusedLoss, batch: Any, for_loss: Tensor | None, for_outputs: Tensor | None
) -> list[Tensor | None]:
    """Return the parameters' gradients by torch's own operations."""
    # The twin takes no column that needs a gradient, so this runs the torch loss.
    batch = batch._replace(inputs=batch.inputs.detach().requires_grad_())
    results = (fused.torch_loss(fused.learner, batch), fused.learner.actor(batch.inputs))
    given = [
        torch.zeros_like(result) if gradient is None else gradient
        for result, gradient in zip(results, (for_loss, for_outputs), strict=True)
    ]
    wanted = [parameter for parameter in fused.parameters if parameter.requires_grad]
    found = iter(torch.autograd.grad(results, wanted, given, create_graph=True, allow_unused=True))
    return [next(found) if parameter.requires_grad else None for parameter in fused.parameters]
