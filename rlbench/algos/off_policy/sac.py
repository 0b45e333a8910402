"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018, arXiv:1812.05905)."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor, nn

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.modules import Free
from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.base import ActorCritic
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.sac import CompiledSAC
from rlbench.algos.off_policy.compiled.sac_kernels import LARGEST_EXPONENT
from rlbench.algos.off_policy.exploration import SampledActions
from rlbench.algos.off_policy.heads import Categorical, Scalar
from rlbench.algos.off_policy.settings import ActorCriticSettings
from rlbench.policies.distributions import SquashedGaussian
from rlbench.policies.policy import PolicyData
from rlbench.settings import Positive

# A saved policy starts at this share of the temperature, or the entropy bonus would undo it.
FINE_TUNING_TEMPERATURE = 0.01


@dataclass(frozen=True, kw_only=True)
class SACSettings(ActorCriticSettings):
    """The keys of conf/algo/sac.yaml."""

    SAMPLES = True
    RULED = ("gamma", "n_step")

    temperature: Positive
    learn_temperature: bool
    target_entropy: float

    def idle_keys(self, fine_tuning: bool) -> dict[str, str]:
        idle = super().idle_keys(fine_tuning)
        if not self.learn_temperature:
            idle["target_entropy"] = "algo.learn_temperature is false"
        return idle

    def untunable_keys(self) -> dict[str, str]:
        keys = super().untunable_keys()
        if self.learn_temperature:
            keys["temperature"] = (
                "it is only where a learned temperature starts. Tune target_entropy, or set "
                "algo.learn_temperature=false"
            )
        return keys


class SAC(ActorCritic):
    """SAC: two critics learn the value of reward plus entropy, and the actor climbs the lower.

    Subclass it to change `target`, `critic_loss` or `actor_loss`. Each takes a `Batch`. The target
    has one value for each row, and each loss is a tensor of one number.

    Attributes:
        settings: The keys of `algo`.
        updates: The number of updates so far, including the one in progress.
        rng: The seeded NumPy generator of the update in progress.
        actor: The network from inputs to the actions' means, and then their log deviations.
        critics: A list of networks, each called as `critic(inputs, actions)`.
    """

    EXPLORER = SampledActions
    TWIN: ClassVar[type[Twin]] = CompiledSAC

    settings: SACSettings

    def __init__(self, setup: Setup, settings: SACSettings) -> None:
        super().__init__(setup, settings, self._make_head(setup, settings), critics=2)
        self.distribution = SquashedGaussian(flatdim(setup.info.action_space))
        share = FINE_TUNING_TEMPERATURE if self.fine_tuning.hold else 1.0
        self.log_temperature = Free([math.log(share * settings.temperature)])
        self.entropy = math.nan  # of the policy, on the last batch

    def target(self, batch: Batch[Tensor]) -> Tensor:
        """Return y = R + α H + γⁿ (min Q'(s', a') - α log π(a' | s')), by equations 3 and 5.

        H is the discounted entropy of the steps between s and s'.
        """
        actions, log_probs = self.sample(batch.next_inputs)
        values = [critic(batch.next_inputs, actions) for critic in self.target_critics]
        soft_values = torch.cat(values, dim=1).amin(1) - self.temperature * log_probs
        return batch.rewards + self.temperature * batch.entropies + batch.discounts * soft_values

    def critic_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return Σ ½ (Qᵢ(s, a) - y)² over the critics: equation 5."""
        return (batch.weights * self._critic_losses(batch)).mean() / 2

    def actor_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return α log π(a | s) - min Q(s, a), for actions that the actor draws: equation 9."""
        actions, log_probs = self.sample(batch.inputs)
        values = torch.cat([critic(batch.inputs, actions) for critic in self.critics], dim=1)
        self.entropy = -log_probs.mean().item()
        return (self.temperature * log_probs - values.amin(1)).mean()

    def sample(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return an action for each row of `inputs`, and log π(a | s). Both pass gradients."""
        noise = self.tensor(self.gaussian((len(inputs), self.distribution.size)))
        return self.distribution.draw_tensors(self.actor(inputs), noise)

    @property
    def temperature(self) -> float:
        """α, the weight of entropy against rewards in the critics' units."""
        if not self.settings.learn_temperature:
            return self.settings.temperature
        return math.exp(min(float(self.temperature_adam.quick_weights[0]), LARGEST_EXPONENT))

    def update(self, batch: Batch[Any]) -> Fit:
        settings = self.settings
        fit = self._update_critics(batch, self.critic_loss, self.critic_adam)
        self.entropy = math.nan
        self._update_actor(batch, settings.learning_rate)
        if math.isnan(self.entropy):  # The actor's loss is another.
            self.entropy = -self.sample(batch.inputs)[1].mean().item()
        if settings.learn_temperature:
            self._update_temperature()
        self.networks.move_targets(settings.tau)
        return fit

    def update_in_turn(self, batch: Batch[np.ndarray], count: int) -> Fit:
        if self.compiled_twin:
            fit: Fit = self.compiled_twin.update_in_turn(batch, count)
            return fit
        return super().update_in_turn(batch, count)

    def _update_temperature(self) -> None:
        """Descend log α times the entropy beyond its target: equation 18, with α kept positive."""
        excess = self.entropy - self.settings.target_entropy * self.distribution.size
        self.temperature_adam.quick_gradient[0] = excess
        release = self.fine_tuning.release(self.updates)
        self.temperature_adam.step(self.settings.learning_rate * release)

    @classmethod
    def _make_head(cls, setup: Setup, settings: Any) -> Scalar | Categorical:
        """Return what the critics' outputs mean."""
        return Scalar()

    @classmethod
    def extra_outputs(cls, setup: Setup, settings: SACSettings) -> int:
        return flatdim(setup.info.action_space)

    def network_groups(self) -> list[list[nn.Module]]:
        return [*super().network_groups(), [self.log_temperature]]

    def assemble(self) -> None:
        super().assemble()
        self.temperature_adam = self.networks.adams[2]

    def policy(self) -> PolicyData:
        """The saved policy keeps the outputs for the deviations, so that it can sample."""
        return self.acting_policy().with_sampling()

    def bonuses(self, batch: Batch[Tensor]) -> Tensor:
        return self.temperature * batch.entropies

    def explorer_arguments(self, random_share: float, steps: int) -> tuple[float, ...]:
        return random_share, self.settings.drift

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"entropy": self.entropy, "temperature": self.temperature}
