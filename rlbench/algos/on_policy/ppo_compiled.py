"""PPO's gradient in its networks' outputs, by hand. A test holds it equal to autograd's."""

from typing import Any

import numpy as np
from gymnasium import Space

from rlbench.algos.gradient.weights import Networks
from rlbench.algos.on_policy.distributions import distribution_of, masked
from rlbench.algos.on_policy.minibatches import Losses, Minibatch
from rlbench.kernels.jit import kernel


class CompiledPPO:
    """For an actor and a critic that are perceptrons on the CPU."""

    def __init__(
        self,
        networks: Networks,
        space: Space[Any],
        clip: float,
        value_weight: float,
        entropy_weight: float,
    ) -> None:
        self.actor, (log_std, self._log_std_gradient), self.critic = networks.compiled()
        self.distribution = distribution_of(space, log_std)
        self.clip, self.value_weight, self.entropy_weight = clip, value_weight, entropy_weight

    def gradient(self, batch: Minibatch) -> Losses:
        rows, outputs = len(batch.inputs), masked(self.actor(batch.inputs), batch.allowed)
        log_probs, entropies, backward = self.distribution.score(outputs, batch.drawn)
        log_ratios = log_probs - batch.log_probs
        pulls, policy_loss, kl, clipped = _surrogate(
            log_ratios, np.exp(log_ratios), batch.advantages, self.clip
        )
        of_outputs, self._log_std_gradient[:] = backward(pulls, -self.entropy_weight / rows)
        self.actor.backward(of_outputs)

        errors = self.critic(batch.inputs)[:, 0] - batch.returns
        self.critic.backward(2 * self.value_weight / rows * errors[:, None])
        return Losses(policy_loss, errors @ errors / rows, entropies.sum() / rows, kl, clipped)


@kernel
def _surrogate(
    log_ratios: np.ndarray, ratios: np.ndarray, advantages: np.ndarray, clip: float
) -> tuple[np.ndarray, float, float, float]:
    """The policy loss's gradient in each log-probability; the loss, the KL, the share clipped."""
    pulls, rows = np.empty_like(ratios), len(ratios)
    loss = kl = clipped = 0.0
    for row in range(rows):
        ratio, advantage = np.float64(ratios[row]), advantages[row]
        free, held = ratio * advantage, min(max(ratio, 1 - clip), 1 + clip) * advantage
        pulls[row] = 0.0 if held < free else -free / rows
        loss -= held if held < free else free
        kl += ratio - 1 - log_ratios[row]
        clipped += abs(ratio - 1) > clip
    return pulls, loss / rows, kl / rows, clipped / rows
