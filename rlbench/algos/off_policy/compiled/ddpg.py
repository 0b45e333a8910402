"""The gradients of DDPG's and TD3's losses."""

from typing import Any, ClassVar

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.heads import clipped, compiled_head


class CompiledDDPG(Twin):
    """For an actor and its critics, with either head."""

    STANDS_FOR = (
        *("target", "critic_loss", "actor_loss", "values", "_critic_losses"),
        *("head.value", "head.target", "head.loss"),
    )
    TESTED: ClassVar[tuple[str, ...]] = ("8d3c0680d528", "ccefd937ee7e")

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        on_arrays = learner.networks.on_arrays
        self.actor = on_arrays(learner.actor)
        self.critics = [on_arrays(critic) for critic in learner.critics]
        self.target_actor = on_arrays(learner.actor, target=True)
        self.target_critics = [on_arrays(critic, target=True) for critic in learner.critics]
        self.head = compiled_head(learner.head)

    def next_outputs(self, batch: Batch[np.ndarray]) -> np.ndarray:
        """Return the outputs of a target critic that the target builds on."""
        actions = np.tanh(self.target_actor(batch.next_inputs))
        outputs: np.ndarray = self.target_critics[0](batch.next_inputs, actions)
        return outputs

    def critic_gradient(self, batch: Batch[np.ndarray]) -> Fit:
        """Set the critics' gradient to that of `critic_loss`."""
        target = self.head.target(self.next_outputs(batch), batch.rewards, batch.discounts)
        shares = batch.weights[:, None] / len(target)
        for critic in reversed(self.critics):  # The fit is the first one's.
            gradient, fit = self.head.compare(critic(batch.inputs, batch.actions), target)
            critic.backward(gradient * shares)
        return fit

    def actor_gradient(self, batch: Batch[np.ndarray]) -> None:
        """Set the actor's gradient to that of `actor_loss`."""
        outputs = self.actor(batch.inputs)
        actions = np.tanh(outputs)
        rows, size = outputs.shape
        critic = self.critics[0]
        of_value = self.head.value_gradient(critic(batch.inputs, actions))
        gain = critic.input_gradient(of_value)[:, -size:]

        gradient = (2 * self.learner.action_cost / size * actions - gain) * (1 - actions * actions)
        excess = outputs - clipped(outputs, -self.learner.UNSATURATED, self.learner.UNSATURATED)
        gradient += 2 * self.learner.settings.saturation_cost / size * excess
        self.actor.backward(gradient / rows)


class CompiledTD3(CompiledDDPG):
    """With the lower of two target critics, at a noisy action."""

    TESTED = ("004345228912", "616f0683fc45")

    def next_outputs(self, batch: Batch[np.ndarray]) -> np.ndarray:
        settings = self.learner.settings
        limit = settings.target_noise_clip
        noise = settings.target_noise * self.learner.gaussian(batch.actions.shape)
        actions = np.tanh(self.target_actor(batch.next_inputs))
        actions = clipped(actions + clipped(noise, -limit, limit), -1, 1)
        first, second = (critic(batch.next_inputs, actions) for critic in self.target_critics)
        return np.where((self.head.value(second) < self.head.value(first))[:, None], second, first)
