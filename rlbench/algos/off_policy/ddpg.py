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
from rlbench.algos.gradient.modules import Initialiser
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.agent import AgentLearner
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled import heads
from rlbench.algos.off_policy.compiled.ddpg import CompiledDDPG
from rlbench.algos.off_policy.deterministic import actor_costs, added_noise, smoothed
from rlbench.algos.off_policy.exploration import AddedNoise
from rlbench.algos.off_policy.heads import Categorical, Scalar, lowest
from rlbench.algos.off_policy.settings import DeterministicSettings
from rlbench.errors import InputError
from rlbench.settings import Positive

TARGET_NOISE_CLIP = 0.5
MAX_CLIPPED = 0.05  # of a target's mass, off the support, before the run warns


@dataclass(frozen=True, kw_only=True)
class DDPGSettings(DeterministicSettings):
    """The keys of conf/algo/ddpg.yaml."""

    critic: Literal["scalar", "categorical"]
    atoms: Annotated[int, Ge(2), Le(4096)]
    value_min: float | None
    value_max: float | None
    twin_critics: bool
    actor_rate_factor: Positive


class DDPG(AgentLearner):
    """The critics regress on an n-step target, and the actor climbs the first critic."""

    EXPLORER = AddedNoise
    settings: DDPGSettings
    head: Scalar | Categorical

    def learn(self, batch: Batch, rng: np.random.Generator) -> Fit:
        settings, path = self.settings, self.compiled or self
        noise = self.gaussian(rng, batch.actions) if settings.target_noise else None
        fit: Fit = path.critic_gradient(batch, noise)
        self.critic_adam.step(settings.learning_rate)
        if self.updates % settings.actor_every == 0:
            path.actor_gradient(batch.inputs)
            self.actor_adam.step(settings.learning_rate * settings.actor_rate_factor * self.release)
            self.networks.move_targets(settings.tau)
        return fit

    def td_target(self, batch: Batch, noise: Tensor | None) -> Tensor:
        """y = R + γⁿ Q'(s', μ'(s')), as a value or as a distribution."""
        actor, *critics = self.networks.targets
        actions = actor(batch.next_inputs).tanh()
        if noise is not None:
            actions = smoothed(actions, noise, self.settings.target_noise, TARGET_NOISE_CLIP)
        outputs = lowest(self.head, [critic(batch.next_inputs, actions) for critic in critics])
        return self.head.target(outputs, batch.returns, batch.discounts)

    def critic_gradient(self, batch: Batch, noise: Tensor | None) -> Fit:
        """Of the squared error or the cross-entropy, summed over the critics."""
        head, target = self.head, self.td_target(batch, noise)
        outputs = [critic(batch.inputs, batch.actions) for critic in self.networks.online[1:]]
        losses = torch.stack([head.loss(own, target) for own in outputs]).sum(0)
        self.critic_adam.differentiate((batch.weights * losses).mean())
        return Fit(head.value(outputs[0]), head.error(outputs[0], target))

    def actor_gradient(self, inputs: Tensor) -> None:
        """Of -Q(s, μ(s)), which is the deterministic policy gradient, and of two costs."""
        actor, critic, *_ = self.networks.online
        outputs = actor(inputs)
        value = self.head.value(critic(inputs, outputs.tanh())).mean()
        self.actor_adam.differentiate(actor_costs(self.settings, outputs) - value)

    @classmethod
    def check(cls, setup: Setup, settings: DDPGSettings) -> None:
        low, high = settings.value_min, settings.value_max
        if low is not None and high is not None and low >= high:
            raise InputError(f"algo.value_min: must be below algo.value_max ({high}); got {low}.")
        super().check(setup, settings)

    def build(self, draw: Initialiser) -> Networks:
        settings = self.settings
        outputs = settings.atoms if settings.critic == "categorical" else 1
        groups = self.actor_and_critics([outputs] * (1 + settings.twin_critics), draw)
        networks = Networks(groups, self.setup.device)
        self.actor_adam, self.critic_adam = networks.adams
        return networks

    def prepare(self) -> None:
        settings = self.settings
        self.head = Scalar(settings.value_min, settings.value_max)
        if settings.critic == "categorical":
            self.head = Categorical(*self.support(), settings.atoms, self.setup.device)
        super().prepare()

    def compile(self) -> CompiledDDPG:
        head, settings = heads.compiled(self.head), self.settings
        return CompiledDDPG(self.networks, head, settings, TARGET_NOISE_CLIP)

    def noise(self, random_share: float) -> tuple[float, ...]:
        return added_noise(self.settings, random_share)

    def support(self) -> tuple[float, float]:
        settings = self.settings
        return self.statistics.value_range(settings.gamma, settings.value_min, settings.value_max)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | (self.compiled or self).head.metrics()

    def review(self, metrics: dict[str, float], warn: Callable[[str], None]) -> None:
        if metrics.get("clipped_mass", 0) > MAX_CLIPPED:
            low, high = self.support()
            warn(
                f"The critic's support [{low:.4g}, {high:.4g}] saturated: over {MAX_CLIPPED:.0%} "
                "of a target fell outside it. Widen it with algo.value_min and algo.value_max."
            )
