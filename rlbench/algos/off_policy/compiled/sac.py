"""The gradients of SAC's losses."""

from typing import Any

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.exploration import squashed_draw
from rlbench.policies.distributions import LOG_STD_START


class CompiledSAC(Twin):
    """For an actor and two critics."""

    STANDS_FOR = ("target", "critic_loss", "actor_loss", "sample", "_critic_losses", "head.loss")
    TESTED = ("223503bca6bc",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        on_arrays = learner.networks.on_arrays
        self.actor = on_arrays(learner.actor)
        self.critics = [on_arrays(critic) for critic in learner.critics]
        self.target_critics = [on_arrays(critic, target=True) for critic in learner.critics]

    def critic_gradient(self, batch: Batch[np.ndarray]) -> Fit:
        """Set the critics' gradient to that of `critic_loss`."""
        temperature = self.learner.temperature
        noise = self.learner.gaussian(batch.actions.shape)
        drawn = squashed_draw(self.actor(batch.next_inputs), noise)
        first, second = (critic(batch.next_inputs, drawn.actions) for critic in self.target_critics)
        soft_values = np.minimum(first, second)[:, 0] - temperature * drawn.log_probs
        target = batch.rewards + temperature * batch.entropies + batch.discounts * soft_values

        shares = batch.weights / len(target)
        for critic in reversed(self.critics):  # The fit is the first one's.
            values = critic(batch.inputs, batch.actions)[:, 0]
            critic.backward(((values - target) * shares)[:, None])
        return Fit.of(values.copy(), target)

    def actor_gradient(self, batch: Batch[np.ndarray]) -> None:
        """Set the actor's gradient to that of `actor_loss`, and the learner's `entropy`."""
        temperature = self.learner.temperature
        noise = self.learner.gaussian(batch.actions.shape)
        rows, size = noise.shape
        outputs = self.actor(batch.inputs)
        actions, log_probs, log_std = squashed_draw(outputs, noise)
        first, second = self.critics
        lower = first(batch.inputs, actions) <= second(batch.inputs, actions)
        gain = first.input_gradient(lower)[:, -size:] + second.input_gradient(~lower)[:, -size:]

        # With a = tanh(u), log π rises by 2a with u, and falls by 1 with log σ.
        of_u = 2 * temperature * actions - gain * (1 - actions * actions)
        unclipped = log_std == outputs[:, size:] + LOG_STD_START
        of_log_std = (of_u * np.exp(log_std) * noise - temperature) * unclipped
        self.actor.backward(np.concatenate([of_u, of_log_std], axis=1) / rows)
        self.learner.entropy = -float(log_probs.sum()) / rows
