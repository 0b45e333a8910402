"""The gradient of `PPO.loss` without autograd. A test holds the two equal."""

from typing import Any

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.kernels.jit import kernel
from rlbench.policies.distributions import distribution_of, masked


class CompiledPPO(Twin):
    """Stands in for the loss where the actor and the critic are perceptrons on the CPU."""

    STANDS_FOR = ("loss",)
    TESTED = ("2a282d939303",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        self.actor = learner.networks.on_arrays(learner.actor)
        self.critic = learner.networks.on_arrays(learner.critic)
        self.log_std = learner.networks.on_arrays(learner.log_std)
        self.distribution = distribution_of(learner.setup.info.action_space, self.log_std.values)

    def gradient(self, batch: Any) -> None:
        """Set the networks' gradient for a `Minibatch` of arrays, and log what the loss logs."""
        settings = self.learner.settings
        rows = len(batch.inputs)

        outputs = masked(self.actor(batch.inputs), batch.allowed)
        scored = self.distribution.score(outputs, batch.actions)
        log_ratios = scored.log_probs - batch.log_probs
        log_prob_gradients, policy_loss, kl, clip_fraction = _surrogate(
            log_ratios, np.exp(log_ratios), batch.advantages, settings.clip
        )
        output_gradients, log_std_gradient = scored.backward(
            log_prob_gradients, -settings.entropy_weight / rows
        )
        self.actor.backward(output_gradients)
        self.log_std.gradient[:] = log_std_gradient

        errors = self.critic(batch.inputs)[:, 0] - batch.returns
        self.critic.backward(2 * settings.value_weight / rows * errors[:, None])

        log = self.learner.log
        log("policy_loss", policy_loss)
        log("value_loss", errors @ errors / rows)
        log("entropy", scored.entropies.sum() / rows)
        log("kl", kl)
        log("clip_fraction", clip_fraction)


@kernel
def _surrogate(
    log_ratios: np.ndarray, ratios: np.ndarray, advantages: np.ndarray, clip: float
) -> tuple[np.ndarray, float, float, float]:
    """Return the policy loss's gradient in each log-probability, and three means.

    Those are the loss, the KL divergence, and the share of ratios beyond the clip.
    """
    rows = len(ratios)
    gradients = np.empty_like(ratios)
    loss = kl = beyond = 0.0
    for row in range(rows):
        ratio = np.float64(ratios[row])
        unclipped = ratio * advantages[row]
        clipped = min(max(ratio, 1 - clip), 1 + clip) * advantages[row]
        gradients[row] = 0.0 if clipped < unclipped else -unclipped / rows
        loss -= clipped if clipped < unclipped else unclipped
        kl += ratio - 1 - log_ratios[row]
        beyond += abs(ratio - 1) > clip
    return gradients, loss / rows, kl / rows, beyond / rows
