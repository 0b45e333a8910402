"""TD3, twin delayed DDPG (Fujimoto et al. 2018, Algorithm 1)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.gradient.modules import Initialiser
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.agent import AgentLearner
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled import heads
from rlbench.algos.off_policy.compiled.ddpg import CompiledDDPG
from rlbench.algos.off_policy.deterministic import actor_costs, added_noise, smoothed
from rlbench.algos.off_policy.exploration import AddedNoise
from rlbench.algos.off_policy.settings import DeterministicSettings
from rlbench.settings import NonNegative


@dataclass(frozen=True, kw_only=True)
class TD3Settings(DeterministicSettings):
    """The keys of conf/algo/td3.yaml."""

    target_noise_clip: NonNegative


class TD3(AgentLearner):
    """Two critics regress on the lower of their targets, and a delayed actor climbs the first."""

    EXPLORER = AddedNoise
    settings: TD3Settings

    def learn(self, batch: Batch, rng: np.random.Generator) -> Fit:
        settings, path = self.settings, self.compiled or self
        fit: Fit = path.critic_gradient(batch, self.gaussian(rng, batch.actions))
        self.critic_adam.step(settings.learning_rate)
        if self.updates % settings.actor_every == 0:  # section 5.2
            path.actor_gradient(batch.inputs)
            self.actor_adam.step(settings.learning_rate * self.release)
            self.networks.move_targets(settings.tau)
        return fit

    def td_target(self, batch: Batch, noise: Tensor) -> Tensor:
        """y = r + γ min Q'(s', μ'(s') + ε): clipped double Q-learning at a smoothed action."""
        settings, later, (actor, *critics) = self.settings, batch.next_inputs, self.networks.targets
        sigma, limit = settings.target_noise, settings.target_noise_clip
        actions = smoothed(actor(later).tanh(), noise, sigma, limit)
        first, second = (critic(later, actions)[:, 0] for critic in critics)
        target: Tensor = batch.returns + batch.discounts * torch.minimum(first, second)
        return target

    def critic_gradient(self, batch: Batch, noise: Tensor) -> Fit:
        """Of Σ (y - Qᵢ(s, a))² over both critics."""
        values = torch.cat([q(batch.inputs, batch.actions) for q in self.networks.online[1:]], 1)
        errors = values - self.td_target(batch, noise)[:, None]
        self.critic_adam.differentiate((batch.weights * errors.square().sum(1)).mean())
        return Fit(values[:, 0], errors[:, 0].abs())

    def actor_gradient(self, inputs: Tensor) -> None:
        """Of -Q₁(s, μ(s)), which is the deterministic policy gradient, and of two costs."""
        actor, critic, _ = self.networks.online
        outputs = actor(inputs)
        value = critic(inputs, outputs.tanh()).mean()
        self.actor_adam.differentiate(actor_costs(self.settings, outputs) - value)

    def build(self, draw: Initialiser) -> Networks:
        networks = Networks(self.actor_and_critics([1, 1], draw), self.setup.device)
        self.actor_adam, self.critic_adam = networks.adams
        return networks

    def compile(self) -> CompiledDDPG:
        settings = self.settings
        return CompiledDDPG(self.networks, heads.Scalar(), settings, settings.target_noise_clip)

    def noise(self, random_share: float) -> tuple[float, ...]:
        return added_noise(self.settings, random_share)
