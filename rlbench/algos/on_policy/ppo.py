"""PPO with the clipped objective (Schulman et al. 2017)."""

import math
from typing import Any, NamedTuple

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.learner import GradientLearner
from rlbench.algos.gradient.model import Model
from rlbench.algos.gradient.modules import Free, orthogonal
from rlbench.algos.on_policy.fused_loss import FusedLoss
from rlbench.algos.on_policy.ppo_compiled import CompiledPPO
from rlbench.algos.on_policy.settings import EpochSettings, PPOSettings
from rlbench.algos.on_policy.shared_trunk import SharedTrunk
from rlbench.policies.distributions import FORBIDDEN, distribution_of

# The gains of the last layers' first weights.
POLICY_GAIN = 0.01
VALUE_GAIN = 1.0
# A saved policy starts with this share of `initial_std`, to stay near its own course.
FINE_TUNING_STD_SHARE = 0.3


class Minibatch(NamedTuple):
    """The steps that one PPO update learns from, as tensors with a row for each.

    Attributes:
        inputs: The observations, flattened and normalised.
        actions: The actions as drawn: continuous ones before their tanh, and choices one-hot.
        log_probs: The log-probabilities of those actions under the policy that played them.
        advantages: The advantages, with a mean of 0 and a standard deviation of 1 over the round.
        returns: The critic's targets, in its own units.
        allowed: The action masks if the actions are choices, and otherwise `None`.
    """

    inputs: Any
    actions: Any
    log_probs: Any
    advantages: Any
    returns: Any
    allowed: Any = None


class Prediction(NamedTuple):
    """What the networks say now of each step of a minibatch."""

    log_probs: Tensor
    entropies: Tensor
    values: Tensor


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Return min(r A, clip(r, 1 - ε, 1 + ε) A): equation 7."""
    return torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


def ppo_loss(
    learner: GradientLearner, settings: EpochSettings, batch: Minibatch, now: Prediction
) -> Tensor:
    """Return equation 9 negated: the surrogate, the critic's squared error and the entropy."""
    log_ratio = now.log_probs - batch.log_probs
    ratio = log_ratio.exp()
    policy_loss = -clipped_surrogate(ratio, batch.advantages, settings.clip).mean()
    value_loss = nn.functional.mse_loss(now.values, batch.returns)
    loss = policy_loss + settings.value_weight * value_loss
    if settings.entropy_weight:
        loss = loss - settings.entropy_weight * now.entropies.mean()

    change = ratio.detach() - 1
    learner.log("policy_loss", policy_loss)
    learner.log("value_loss", value_loss)
    learner.log("entropy", now.entropies)
    learner.log("kl", change - log_ratio.detach())
    learner.log("clip_fraction", change.abs() > settings.clip)
    return loss


class PPO(GradientLearner):
    """Proximal policy optimisation. Subclass it to change its `loss`.

    A subclass's constructor must pass its positional arguments on, by `super().__init__(*args)`.

    Attributes:
        settings: The keys of `algo`.
        actor: The network from inputs to the means or the logits of the actions.
        critic: The network from inputs to values, of shape (rows, 1).
        log_std: Its `values` are the log standard deviations of continuous actions.
        distribution: Its `score_tensors(outputs, actions)` returns the log-probabilities and the
            entropies, given the actor's outputs.
    """

    TWIN = CompiledPPO
    settings: PPOSettings

    def __init__(self, setup: Setup, settings: PPOSettings) -> None:
        super().__init__(setup, settings)
        rng = seeding.generator(setup.seed, "weights")
        self.model = Model(setup)
        self.actor = self.model.actor(orthogonal(rng, POLICY_GAIN))
        draw = orthogonal(rng, VALUE_GAIN)
        self._trunk = None
        if settings.shared_trunk and settings.can_share_trunk(setup.model):
            self._trunk = SharedTrunk(self.actor, draw)
            self.critic: nn.Module = self._trunk.critic
        else:
            self.critic = self.model.critic(settings.critic_hidden, 0, 1, draw, 0)

        space = setup.info.action_space
        std = settings.initial_std
        if setup.model.init_from and settings.hold_rounds:
            std *= FINE_TUNING_STD_SHARE
        deviations = self.model.spec["outputs"] if isinstance(space, Box) else 0
        self.log_std = Free([math.log(std)] * deviations)
        self.distribution = distribution_of(space, self.log_std.values)
        self._fused_loss = FusedLoss(self, PPO.loss)

    def assemble(self) -> None:
        super().assemble()
        self._fused_loss.compile()

    def network_groups(self) -> list[list[nn.Module]]:
        return [[self.actor, self.log_std], [self.critic]]

    def loss(self, batch: Minibatch) -> Tensor:
        """Return the loss of one minibatch, as one number that all networks descend together."""
        if self._fused_loss.takes(batch):  # It gives what the lines below do, but faster.
            return self._fused_loss(batch)
        outputs, values = self.outputs_and_values(batch.inputs)
        if batch.allowed is not None:
            outputs = outputs.where(batch.allowed, FORBIDDEN)
        log_probs, entropies = self.distribution.score_tensors(outputs, batch.actions)
        return ppo_loss(self, self.settings, batch, Prediction(log_probs, entropies, values))

    def outputs_and_values(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return what the actor and the critic make of some inputs. A shared trunk runs once."""
        if self._trunk and self._trunk.serves(self.actor, self.critic):
            outputs, values = self._trunk(inputs)
        else:
            outputs = self.actor(inputs)
            values = self.critic(inputs)
        return outputs, values.squeeze(1)
