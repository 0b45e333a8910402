"""DDPG (Lillicrap et al. 2016) and D4PG (Barth-Maron et al. 2018).

They differ in the critic's head, and in keys of the replay. Twin critics, target noise and a
delayed actor are options, from TD3.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import torch
from annotated_types import Ge, Le
from torch import Tensor

from rlbench.algos.algorithm import Setup
from rlbench.algos.off_policy.continuous import Batch, ContinuousLearner, smoothed, weighted_mean
from rlbench.algos.off_policy.critics import Categorical, Scalar, lowest
from rlbench.algos.off_policy.ddpg_compiled import CompiledGradients
from rlbench.algos.off_policy.settings import ContinuousSettings
from rlbench.errors import InputError
from rlbench.settings import Count, NonNegative, Positive

TARGET_NOISE_LIMIT = 0.5
SATURATION = 0.05  # of a target's mass, off the support


@dataclass(frozen=True, kw_only=True)
class DDPGSettings(ContinuousSettings):
    """The keys of conf/algo/ddpg.yaml."""

    critic: Literal["scalar", "categorical"]
    atoms: Annotated[int, Ge(2), Le(4096)]
    value_min: float | None
    value_max: float | None
    twin_critics: bool
    target_noise: NonNegative
    actor_every: Count
    actor_rate_factor: Positive
    action_l2: NonNegative


class DDPG(ContinuousLearner):
    """The critics regress on an n-step target, and the actor climbs the first critic."""

    settings: DDPGSettings
    compiled: CompiledGradients | None = None  # it stands in for autograd on the CPU

    def learn(self, batch: Batch, weights: Tensor | None, rng: np.random.Generator) -> None:
        settings, nets, compiled = self.settings, self.networks, self.compiled
        target = self.td_target(batch, rng)
        if compiled:
            outputs = compiled.of_critic_loss(self.head, batch, target, weights)
        else:
            loss, outputs = self.critic_loss(batch, target, weights)
            nets.critic_adam.differentiate(loss)
        nets.critic_adam.step(settings.learning_rate)
        self.last = (outputs, target)

        if self.updates % settings.actor_every == 0:
            if compiled:
                compiled.of_actor_loss(self.head, batch.inputs, settings.action_l2)
            else:
                nets.actor_adam.differentiate(self.actor_loss(batch.inputs))
            nets.actor_adam.step(settings.learning_rate * settings.actor_rate_factor)
            nets.move_targets(settings.tau)

    def td_target(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """y = R + γⁿ Q'(s', μ'(s')), as a value or as a distribution."""
        nets, later = self.compiled or self.networks, batch.next_inputs
        sigma = self.settings.target_noise
        actions = smoothed(nets.target_actor(later), sigma, TARGET_NOISE_LIMIT, rng)
        outputs = lowest(self.head, [critic(later, actions) for critic in nets.target_critics])
        return self.head.target(outputs, batch.returns, batch.discounts)

    def critic_loss(
        self, batch: Batch, target: Tensor, weights: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The squared error or cross-entropy of all critics, and the first one's outputs."""
        outputs = [critic(batch.inputs, batch.actions) for critic in self.networks.critics]
        losses = torch.stack([self.head.loss(own, target) for own in outputs]).sum(0)
        return weighted_mean(losses, weights), outputs[0].detach()

    def actor_loss(self, inputs: Tensor) -> Tensor:
        """-Q(s, μ(s)), whose gradient is the deterministic policy gradient, and an action cost."""
        actions = self.networks.actor(inputs)
        value = self.head.value(self.networks.critics[0](inputs, actions))
        loss: Tensor = self.settings.action_l2 * actions.square().mean() - value.mean()
        return loss

    @classmethod
    def check(cls, setup: Setup, settings: DDPGSettings) -> None:
        low, high = settings.value_min, settings.value_max
        if low is not None and high is not None and low >= high:
            raise InputError(f"algo.value_min: must be below algo.value_max ({high}); got {low}.")
        super().check(setup, settings)

    def critic_outputs(self) -> list[int]:
        outputs = self.settings.atoms if self.settings.critic == "categorical" else 1
        return [outputs] * (1 + self.settings.twin_critics)

    def prepare(self) -> None:
        super().prepare()
        settings, device = self.settings, self.setup.device
        self.head = Scalar(settings.value_min, settings.value_max)
        if settings.critic == "categorical":
            self.head = Categorical(*self.support(), settings.atoms, device)
        if device == "cpu" and not self.compiled:
            self.compiled = CompiledGradients(self.networks, settings.batch_size)

    def support(self) -> tuple[float, float]:
        settings = self.settings
        return self.statistics.value_range(settings.gamma, settings.value_min, settings.value_max)

    def review(self, metrics: dict[str, float], warn: Callable[[str], None]) -> None:
        if metrics.get("clipped_mass", 0) > SATURATION:
            low, high = self.support()
            warn(
                f"The critic's support [{low:.4g}, {high:.4g}] saturated: over {SATURATION:.0%} of "
                "a target fell outside it. Widen it with algo.value_min and algo.value_max."
            )
