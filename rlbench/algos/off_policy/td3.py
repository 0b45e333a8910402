"""TD3, twin delayed DDPG (Fujimoto et al. 2018, Algorithm 1)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.off_policy.continuous import Batch, ContinuousLearner, smoothed, weighted_mean
from rlbench.algos.off_policy.settings import ContinuousSettings
from rlbench.settings import Count, NonNegative


@dataclass(frozen=True, kw_only=True)
class TD3Settings(ContinuousSettings):
    """The keys of conf/algo/td3.yaml."""

    target_noise: NonNegative
    target_noise_clip: NonNegative
    actor_every: Count


class TD3(ContinuousLearner):
    """Two critics regress on the lower of their targets, and a delayed actor climbs the first."""

    settings: TD3Settings

    def critic_outputs(self) -> list[int]:
        return [1, 1]

    def learn(self, batch: Batch, weights: Tensor | None, rng: np.random.Generator) -> None:
        nets, rate = self.networks, self.settings.learning_rate
        target = self.td_target(batch, rng)
        values = [critic(batch.inputs, batch.actions) for critic in nets.critics]
        nets.critic_adam.differentiate(critic_loss(values, target, weights))
        nets.critic_adam.step(rate)
        self.last = (values[0].detach(), target)

        if self.updates % self.settings.actor_every == 0:  # section 5.2
            nets.actor_adam.differentiate(self.actor_loss(batch.inputs))
            nets.actor_adam.step(rate)
            nets.move_targets(self.settings.tau)

    def td_target(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """y = r + γ min Q'(s', μ'(s') + ε): clipped double Q-learning at a smoothed action."""
        nets, settings, later = self.networks, self.settings, batch.next_inputs
        noise = (settings.target_noise, settings.target_noise_clip)
        actions = smoothed(nets.target_actor(later), *noise, rng)
        first, second = (critic(later, actions)[:, 0] for critic in nets.target_critics)
        return batch.returns + batch.discounts * torch.minimum(first, second)

    def actor_loss(self, inputs: Tensor) -> Tensor:
        """-Q₁(s, μ(s)), whose gradient is the deterministic policy gradient."""
        value: Tensor = self.networks.critics[0](inputs, self.networks.actor(inputs))
        return -value.mean()


def critic_loss(values: list[Tensor], target: Tensor, weights: Tensor | None) -> Tensor:
    """Σ (y - Qᵢ(s, a))² over both critics."""
    return weighted_mean((torch.cat(values, dim=1) - target[:, None]).square().sum(1), weights)
