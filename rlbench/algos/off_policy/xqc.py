"""XQC (Palenicek et al. 2025): SAC with batch norm, weight norm and categorical critics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from annotated_types import Ge, Le
from torch import Tensor, nn

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.modules import Free
from rlbench.algos.gradient.normalised import NormalisedPerceptron
from rlbench.algos.off_policy.base import ReplayLearner
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.xqc import CompiledXQC
from rlbench.algos.off_policy.heads import Categorical, scalar_fit
from rlbench.algos.off_policy.sac import SAC, SACSettings
from rlbench.algos.off_policy.statistics import Statistics
from rlbench.algos.settings import Capabilities
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData
from rlbench.settings import Count

LAST_RATE = 0.05  # of the first, where its decay ends
AVERAGED_SHARE = 0.1  # Early on, the saved policy averages at most this share of all updates.


@dataclass(frozen=True, kw_only=True)
class XQCSettings(SACSettings):
    """The keys of conf/algo/xqc.yaml."""

    RULED = ("gamma", "warmup_steps")

    batch_size: Annotated[int, Ge(2), Le(65_536)]  # One row has no variance.
    decay_updates: Count | None
    averaged_updates: Count
    actor_every: Count
    atoms: Annotated[int, Ge(2), Le(4096)]

    def __post_init__(self) -> None:
        if self.learner:
            raise InputError(
                "algo.learner: xqc takes no subclass. Use algo=sac with your own loss."
            )
        if not self.scale_rewards:
            raise InputError(
                "algo.scale_rewards: must be true, since xqc's atoms lie in the units of scaled "
                "rewards. Use algo=sac to learn in the task's own."
            )

    @property
    def capabilities(self) -> Capabilities:
        return super().capabilities._replace(forms=("dense", "linear"))


class XQC(SAC):
    """Two critics learn the distribution of reward plus entropy, and the actor climbs the lower.

    A network that learns is normalised by its batch, and so are the critics' targets. Wherever else
    a network is called, it uses its running statistics.
    """

    TWIN = CompiledXQC

    settings: XQCSettings
    actor: NormalisedPerceptron
    head: Categorical
    _pairs: Tensor  # the last target's present pairs of inputs and actions, and then its next ones

    def __init__(self, setup: Setup, settings: XQCSettings) -> None:
        super().__init__(setup, settings)
        self.average = Free(self.actor.folded().tolist()).requires_grad_(False)  # of plain actors

    def target(self, batch: Batch[Tensor]) -> Tensor:
        """Return the distribution of R + α H + γⁿ (Z'(s', a') - α log π(a' | s')) over the atoms.

        Z' is that of the target critic with the lower mean. Present and next pairs are one batch,
        so that the same statistics normalise both.
        """
        actions, log_probs = self.sample(batch.next_inputs)
        self.entropy = -log_probs.mean().item()
        present = torch.cat([batch.inputs, batch.actions], dim=1)
        following = torch.cat([batch.next_inputs, actions], dim=1)
        self._pairs = torch.cat([present, following])

        first, second = (
            critic(self._pairs, batch_statistics=True)[len(present) :]
            for critic in self.target_critics
        )
        lower = self.head.value(second) < self.head.value(first)
        outputs = torch.where(lower[:, None], second, first)
        bonuses = self.temperature * (batch.entropies - batch.discounts * log_probs)
        return self.head.target(outputs, batch.rewards + bonuses, batch.discounts)

    def critic_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return the cross-entropy from the target, summed over the critics."""
        rows = len(batch.inputs)
        target = self._checked_target(batch, self.head.target_shape(rows))
        first, second = (
            critic(self._pairs, batch_statistics=True)[:rows] for critic in self.critics
        )
        fit = scalar_fit(self.head.value(first.detach()), target @ self.head.support)
        self._fitted = batch, fit
        losses = self.head.loss(first, target) + self.head.loss(second, target)
        return (batch.weights * losses).mean()

    def actor_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return α log π(a | s) - min Q(s, a), where Q is the mean of a critic's distribution."""
        outputs = self.actor(batch.inputs, batch_statistics=True)
        noise = self.tensor(self.gaussian(batch.actions.shape))
        actions, log_probs = self.distribution.draw_tensors(outputs, noise)
        self.entropy = -log_probs.mean().item()
        first, second = (self.head.value(critic(batch.inputs, actions)) for critic in self.critics)
        return (self.temperature * log_probs - first.minimum(second)).mean()

    def update(self, batch: Batch[Any]) -> Fit:
        settings = self.settings
        fit = self._update_critics(batch, self.critic_loss, self.critic_adam)
        self._normalise_weights(self.critics)
        if self.updates % settings.actor_every == 0:
            self._update_actor(batch, self._rate())
            self._normalise_weights([self.actor])
            if settings.learn_temperature:
                self._update_temperature()
        self.networks.move_targets(settings.tau)
        return fit

    def update_in_turn(self, batch: Batch[np.ndarray], count: int) -> Fit:
        """Make the updates one by one, and then move the average towards the actor."""
        fit = ReplayLearner.update_in_turn(self, batch, count)
        span = min(self.settings.averaged_updates, AVERAGED_SHARE * self.updates)
        self.average.values.lerp_(self.tensor(self.actor.folded()), min(count / span, 1.0))
        return fit

    def _rate(self) -> float:
        """Return a falling rate. Weights of a fixed length never slow down by growing."""
        share = 1 / (1 + self.updates / (self.settings.decay_updates or math.inf))
        return self.settings.learning_rate * max(share, LAST_RATE)

    def _normalise_weights(self, networks: Sequence[Any]) -> None:
        """Put each unit's weights back to length 1, so that their growth slows no learning."""
        for network in networks:
            if self.compiled_twin:
                self.compiled_twin.normalise_weights(network)
            else:
                network.normalise_weights()

    @classmethod
    def check(cls, setup: Setup, settings: XQCSettings) -> None:
        if setup.model.init_from:
            raise InputError(
                "model.init_from: xqc cannot start from a saved policy, which has no batch norms. "
                "Use algo=sac, which can also go on from a policy of xqc."
            )
        super().check(setup, settings)

    @classmethod
    def _make_head(cls, setup: Setup, settings: XQCSettings) -> Categorical:
        return Categorical(settings.atoms, setup.device)

    def _make_actor(self) -> nn.Module:
        spec = self.policy_model.wide
        return self._make_network([spec["inputs"], *spec["hidden"], spec["outputs"]])

    def make_critic(self) -> nn.Module:
        spec = self.policy_model.spec
        hidden = self.settings.critic_hidden
        layers = spec["hidden"] if hidden is None else hidden
        return self._make_network([spec["inputs"] + spec["outputs"], *layers, self.head.outputs])

    def _make_network(self, widths: list[int]) -> nn.Module:
        return NormalisedPerceptron(widths, self.policy_model.spec["activation"], self._initialiser)

    def network_groups(self) -> list[list[nn.Module]]:
        """The average takes no steps. As a group, it is saved and shared with the networks."""
        return [*super().network_groups(), [self.average]]

    def prepare(self, statistics: Statistics) -> None:
        self.head.set_range(*statistics.units.value_range())

    def acting_policy(self) -> PolicyData:
        """The actor's batch norms are folded into its layers, which leaves a plain perceptron."""
        return self.policy_model.wide_policy(self.actor.folded(), {})

    def policy(self) -> PolicyData:
        """The saved policy is the average of the recent actors, which is steadier than the last."""
        weights = self.average.values.numpy(force=True).copy()
        return self.policy_model.wide_policy(weights, {}).with_sampling()
