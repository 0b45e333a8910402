"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018, arXiv:1812.05905)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor
from torch.nn.functional import softplus

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.modules import Free, Initialiser
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.agent import AgentLearner
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.sac import CompiledSAC
from rlbench.algos.off_policy.exploration import SquashedGaussian, log_std_of
from rlbench.algos.off_policy.settings import ActorCriticSettings
from rlbench.settings import Positive

COOLER = 0.01  # A saved policy starts at this share of the temperature, or entropy would undo it.


@dataclass(frozen=True, kw_only=True)
class SACSettings(ActorCriticSettings):
    """The keys of conf/algo/sac.yaml."""

    temperature: Positive
    learn_temperature: bool
    target_entropy: float


def squashed_sample(outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """a = tanh(u) for u = μ + σε, and log π(a) = log N(u) - Σ log(1 - a²), by appendix C."""
    mean, raw_log_std = outputs.chunk(2, dim=1)
    log_std = log_std_of(raw_log_std)
    u = mean + log_std.exp() * noise
    log_normal = -noise.square() / 2 - log_std - math.log(2 * math.pi) / 2
    log_slope = 2 * (math.log(2) - u - softplus(-2 * u))  # log(1 - a²), finite for any u
    return u.tanh(), (log_normal - log_slope).sum(1)


class SAC(AgentLearner):
    """Two critics learn the value of reward plus entropy, and the actor climbs the lower."""

    EXPLORER = SquashedGaussian
    settings: SACSettings

    def learn(self, batch: Batch, rng: np.random.Generator) -> Fit:
        rate, path = self.settings.learning_rate, self.compiled or self
        fit: Fit = path.critic_gradient(batch, self.gaussian(rng, batch.actions))
        self.critic_adam.step(rate)
        self.entropy = path.actor_gradient(batch.inputs, self.gaussian(rng, batch.actions))
        self.actor_adam.step(rate * self.release)
        if self.settings.learn_temperature:
            path.temperature_gradient(self.entropy - self.target_entropy)
            self.temperature_adam.step(rate * self.release)
        self.networks.move_targets(self.settings.tau)
        return fit

    @torch.no_grad()
    def td_target(self, batch: Batch, noise: Tensor) -> Tensor:
        """y = r + γ (min Q'(s', a') - α log π(a' | s')), by equations 3 and 5."""
        actions, log_pi = squashed_sample(self.networks.online[0](batch.next_inputs), noise)
        first, second = (q(batch.next_inputs, actions)[:, 0] for q in self.networks.targets[1:3])
        soft_value = torch.minimum(first, second) - self.temperature * log_pi
        target: Tensor = batch.returns + batch.discounts * soft_value
        return target

    def critic_gradient(self, batch: Batch, noise: Tensor) -> Fit:
        """Of Σ ½ (Qᵢ(s, a) - y)² over both critics: equation 5."""
        values = torch.cat([q(batch.inputs, batch.actions) for q in self.networks.online[1:3]], 1)
        errors = values - self.td_target(batch, noise)[:, None]
        self.critic_adam.differentiate((batch.weights * errors.square().sum(1) / 2).mean())
        return Fit(values[:, 0], errors[:, 0].abs())

    def actor_gradient(self, inputs: Tensor, noise: Tensor) -> float:
        """Of α log π(a | s) - min Q(s, a): equation 9. Returns the policy's entropy."""
        actor, first, second, _ = self.networks.online
        actions, log_pi = squashed_sample(actor(inputs), noise)
        value = torch.minimum(first(inputs, actions), second(inputs, actions))[:, 0]
        self.actor_adam.differentiate((self.temperature * log_pi - value).mean())
        return -log_pi.mean().item()

    def temperature_gradient(self, excess_entropy: float) -> None:
        """Of log α times the entropy beyond its target: equation 18, but α stays positive."""
        self.temperature_adam.differentiate(self.log_temperature.values[0] * excess_entropy)

    @property
    def temperature(self) -> float:
        return self.log_temperature.values.exp().item()

    @classmethod
    def extra_outputs(cls, setup: Setup, settings: SACSettings) -> int:
        return flatdim(setup.info.action_space)

    def build(self, draw: Initialiser) -> Networks:
        settings = self.settings
        cooled = self.hold_updates and settings.learn_temperature
        self.log_temperature = Free([math.log(settings.temperature * (COOLER if cooled else 1))])
        self.target_entropy = settings.target_entropy * self.model.spec["outputs"]
        groups = [*self.actor_and_critics([1, 1], draw), [self.log_temperature]]
        networks = Networks(groups, self.setup.device)
        self.actor_adam, self.critic_adam, self.temperature_adam = networks.adams
        return networks

    def compile(self) -> CompiledSAC:
        return CompiledSAC(self.networks)

    def noise(self, random_share: float) -> tuple[float, ...]:
        return (random_share,)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"entropy": self.entropy, "temperature": self.temperature}
