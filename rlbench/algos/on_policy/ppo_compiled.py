"""The gradient of `PPO.loss` without autograd. A test holds the two equal."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.kernels.jit import kernel
from rlbench.policies.distributions import distribution_of, masked


class Gradients(NamedTuple):
    """A loss's gradient in the actor's outputs, the log deviations and the critic's values."""

    outputs: np.ndarray
    log_std: np.ndarray | float
    values: np.ndarray


class Pass(NamedTuple):
    """What a forward pass gives. The next one overwrites its `outputs` and `values`."""

    loss: float
    outputs: np.ndarray
    values: np.ndarray
    gradients: Gradients


class CompiledPPO(Twin):
    """Stands in for the loss where the actor and the critic are perceptrons on the CPU."""

    STANDS_FOR = ("loss", "outputs_and_values")
    TESTED = ("a9df3f76cd2e",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        self.actor = learner.networks.on_arrays(learner.actor)
        self.critic = learner.networks.on_arrays(learner.critic)
        self.log_std = learner.networks.on_arrays(learner.log_std)
        self.distribution = distribution_of(learner.setup.info.action_space, self.log_std.values)

    def gradient(self, batch: Any) -> None:
        """Set the networks' gradient for a `Minibatch` of arrays, and log what `loss` logs."""
        self.backward(self.forward(batch).gradients)

    def forward(self, batch: Any) -> Pass:
        """Run the networks and the loss on a `Minibatch` of arrays, and log what `loss` logs."""
        settings = self.learner.settings
        rows = len(batch.inputs)

        outputs = self.actor(batch.inputs)
        scored = self.distribution.score(masked(outputs, batch.allowed), batch.actions)
        log_ratios = scored.log_probs - batch.log_probs
        log_prob_gradients, policy_loss, kl, clip_fraction = _surrogate(
            log_ratios, np.exp(log_ratios), batch.advantages, settings.clip
        )
        entropy = float(scored.entropies.sum()) / rows
        for_outputs, for_log_std = scored.backward(
            log_prob_gradients, -settings.entropy_weight / rows
        )

        values = self.critic(batch.inputs)
        errors = values[:, 0] - batch.returns
        value_loss = float(errors @ errors) / rows
        for_values = 2 * settings.value_weight / rows * errors[:, None]

        log = self.learner.log
        log("policy_loss", policy_loss)
        log("value_loss", value_loss)
        log("entropy", entropy)
        log("kl", kl)
        log("clip_fraction", clip_fraction)
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        return Pass(loss, outputs, values, Gradients(for_outputs, for_log_std, for_values))

    def backward(self, gradients: Gradients) -> None:
        """Set the networks' gradient from those in what they gave in the last `forward`."""
        self.actor.backward(gradients.outputs)
        self.log_std.gradient[:] = gradients.log_std
        self.critic.backward(gradients.values)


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
