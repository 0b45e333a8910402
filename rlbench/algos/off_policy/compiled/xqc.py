"""The gradients of XQC's losses."""

from typing import Any

import numpy as np
from torch import nn

from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.heads import CompiledCategorical
from rlbench.algos.off_policy.exploration import squashed_draw
from rlbench.kernels import batch_norm
from rlbench.kernels.backprop import Backprop
from rlbench.kernels.batch_norm import BatchPasses, NormalisedArrays
from rlbench.kernels.softmax import softmax_with_means
from rlbench.policies.distributions import LOG_STD_MAX, LOG_STD_MIN


class CompiledXQC(Twin):
    """For an actor and two critics with batch norm, and batches of `algo.batch_size`."""

    STANDS_FOR = (
        *("target", "critic_loss", "actor_loss", "sample", "head.value", "head.target"),
        *("head.loss", "actor.forward", "actor._norm", "actor.normalise_weights"),
    )
    TESTED = ("35b3feb6d00d",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        on_arrays = learner.networks.on_arrays
        self.arrays = {module: on_arrays(module) for module in (learner.actor, *learner.critics)}
        self.actor, *self.critics = self.arrays.values()
        self.target_critics = [on_arrays(critic, target=True) for critic in learner.critics]
        self.head = CompiledCategorical(learner.head)

        # The critics and their targets take turns in one memory, so that it stays in the cache.
        rows = learner.settings.batch_size
        critic = learner.critics[0]
        self.pairs = np.empty((2 * rows, critic.widths[0]), np.float32)
        self.actor_passes = BatchPasses(learner.actor.widths, rows)
        self.critic_passes = BatchPasses(critic.widths, 2 * rows)
        self.plain_actor = _plain_like(learner.actor)
        self.plain_critic = _plain_like(critic)
        self.plain_critic.make_room(rows, wanted_inputs=learner.distribution.size)
        self.plain_outputs = self.plain_critic.network().outputs

    def critic_gradient(self, batch: Batch[np.ndarray]) -> Fit:
        """Set the critics' gradient to that of `critic_loss`."""
        target = self._target(batch)
        rows = len(batch.inputs)
        shares = batch.weights / rows
        for critic in reversed(self.critics):  # The fit is the first one's.
            mass, values = self._distributions(critic, slice(rows), learning=True)
            self.critic_passes.backward(((mass - target) * shares).T)
        return Fit.of(values, self.learner.head.atoms @ target)

    def actor_gradient(self, batch: Batch[np.ndarray]) -> None:
        """Set the actor's gradient to that of `actor_loss`."""
        rows, size = batch.actions.shape
        atoms = self.learner.head.atoms
        outputs = self.actor_passes.forward(self.actor, batch.inputs, slice(rows), learning=True)
        actions, _, noise = self._draw(outputs)
        values = []
        gains = []  # the values' gradients in the actions
        for critic in self.critics:
            plain = _folded(critic, self.plain_critic)
            plain(batch.inputs, actions)
            mass, means = softmax_with_means(self.plain_outputs, rows, atoms)
            of_logits = (atoms[:, None] - means) * mass
            values.append(means)
            gains.append(plain.input_gradient(of_logits.T)[:, -size:].copy())
        gain = np.where((values[1] < values[0])[:, None], gains[1], gains[0])

        # With a = tanh(u), log π rises by 2a with u, and falls by 1 with log σ.
        temperature = self.learner.temperature
        log_std = self.learner.distribution.log_std(outputs)
        of_u = 2 * temperature * actions - gain * (1 - actions * actions)
        of_log_std = of_u * np.exp(log_std) * noise - temperature
        of_log_std *= (log_std > LOG_STD_MIN) & (log_std < LOG_STD_MAX)
        self.actor_passes.backward(np.hstack([of_u, of_log_std]) / rows)

    def normalise_weights(self, module: nn.Module) -> None:
        """Do what the module's own method of this name does."""
        network = self.arrays[module]
        batch_norm.normalise_weights(network.widths, network.weights.matrices)

    def _target(self, batch: Batch[np.ndarray]) -> np.ndarray:
        """Return the `target` as (atoms, rows), and leave its present and next pairs in `pairs`."""
        rows, inputs = batch.inputs.shape
        actions, log_probs, _ = self._draw(_folded(self.actor, self.plain_actor)(batch.next_inputs))
        self.pairs[:rows, :inputs] = batch.inputs
        self.pairs[:rows, inputs:] = batch.actions
        self.pairs[rows:, :inputs] = batch.next_inputs
        self.pairs[rows:, inputs:] = actions

        (first, first_values), (second, second_values) = (
            self._distributions(critic, slice(rows, None), learning=False)
            for critic in self.target_critics
        )
        mass = np.where(second_values < first_values, second, first)
        bonuses = self.learner.temperature * (batch.entropies - batch.discounts * log_probs)
        return self.head.projected(mass, batch.rewards + bonuses, batch.discounts)

    def _distributions(
        self, critic: NormalisedArrays, half: slice, learning: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run a critic on all `pairs`. Return its distributions for one half, and their means."""
        rows = len(self.critic_passes.forward(critic, self.pairs, half, learning))
        return softmax_with_means(self.critic_passes.outputs, rows, self.learner.head.atoms)

    def _draw(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return actions for the actor's outputs, their log π and their noise. Note the entropy."""
        noise = self.learner.gaussian((len(outputs), self.learner.distribution.size))
        actions, log_probs = squashed_draw(np.ascontiguousarray(outputs), noise)
        self.learner.entropy = -float(log_probs.sum()) / len(log_probs)
        return actions, log_probs, noise


def _plain_like(module: Any) -> Backprop:
    """Return a plain perceptron of this module's shape, on weights of its own."""
    weights, gradient = np.zeros((2, batch_norm.plain_size(module.widths)), np.float32)
    return Backprop(module.widths, module.activation, weights, gradient)


def _folded(network: NormalisedArrays, plain: Backprop) -> Backprop:
    """Make a plain perceptron equal to a network under its running statistics, and return it."""
    batch_norm.fold(network.widths, network.weights, plain.weights)
    return plain
