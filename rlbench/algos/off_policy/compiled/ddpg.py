"""DDPG's gradients, which are TD3's too."""

import numpy as np

from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.heads import Categorical, Scalar
from rlbench.algos.off_policy.deterministic import saturation, smoothed
from rlbench.algos.off_policy.settings import DeterministicSettings


class CompiledDDPG:
    """For an actor and one or two critics."""

    def __init__(
        self,
        networks: Networks,
        head: Scalar | Categorical,
        settings: DeterministicSettings,
        noise_clip: float,
    ) -> None:
        self.actor, *self.critics = networks.compiled()
        self.target_actor, *self.target_critics = networks.compiled(targets=True)
        self.head, self.settings, self.noise_clip = head, settings, noise_clip

    def critic_gradient(self, batch: Batch, noise: np.ndarray | None) -> Fit:
        head, actions = self.head, np.tanh(self.target_actor(batch.next_inputs))
        if noise is not None:
            actions = smoothed(actions, noise, self.settings.target_noise, self.noise_clip)
        later, *twin = (critic(batch.next_inputs, actions) for critic in self.target_critics)
        if twin:
            later = np.where((head.value(later) <= head.value(twin[0]))[:, None], later, twin[0])
        target = head.target(later, batch.returns, batch.discounts)

        shares = batch.weights[:, None] / len(target)
        for critic in reversed(self.critics):
            gradient, fit = head.compare(critic(batch.inputs, batch.actions), target)
            critic.backward(gradient * shares)
        return fit

    def actor_gradient(self, inputs: np.ndarray) -> None:
        outputs, critic = self.actor(inputs), self.critics[0]
        actions, (rows, size) = np.tanh(outputs), outputs.shape
        gain = critic.input_gradient(self.head.value_gradient(critic(inputs, actions)))[:, -size:]
        gradient = (2 * self.settings.action_l2 / size * actions - gain) * (1 - actions * actions)
        gradient += 2 * self.settings.saturation_cost / size * saturation(outputs)
        self.actor.backward(gradient / rows)
