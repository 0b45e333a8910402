"""The settings of the on-policy learners."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

from annotated_types import Le

from rlbench.algos.settings import (
    NETWORKS,
    AlgoSettings,
    Capabilities,
    LearnerSettings,
    critic_layers,
)
from rlbench.policies.settings import ModelSettings, Widths
from rlbench.settings import Count, Natural, NonNegative, Positive, Share

LAST_RATE = 0.05  # of the first, once `decay_steps` have passed


@dataclass(frozen=True)
class OnPolicySettings(AlgoSettings):
    """How a round is played."""

    actors: Annotated[Count, Le(4096)]
    lanes: Annotated[Count, Le(4096)]
    steps: Annotated[Count, Le(500_000)]


@dataclass(frozen=True)
class EpochSettings(OnPolicySettings):
    """With the keys that PPO has for one agent and for a team."""

    epochs: Annotated[Count, Le(1000)]
    batch_size: Annotated[Count, Le(1_000_000)]
    learning_rate: Positive
    decay_steps: Count | None
    max_gradient_norm: Positive
    clip: Positive
    value_weight: Positive
    entropy_weight: NonNegative
    gamma: Share
    gae_lambda: Share
    initial_std: Positive
    normalise: bool
    scale_rewards: bool

    def rate_after(self, steps: int) -> float:
        """Return the learning rate once so many steps have been learned from."""
        return self.learning_rate * max(1 - steps / (self.decay_steps or math.inf), LAST_RATE)


@dataclass(frozen=True)
class PPOSettings(EpochSettings, LearnerSettings):
    """The keys of conf/algo/ppo.yaml."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = ("initial_std", "hold_rounds")
    RULED = ("gamma", "entropy_weight")
    LONGEST_HORIZON: ClassVar[int] = 200  # steps, of a discount that follows the task

    target_kl: Positive | None
    drift: Share
    critic_hidden: Widths | None
    shared_trunk: bool
    hold_rounds: Natural

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(NETWORKS, recurrent=True, image_model="cnn", samples=True)

    def can_share_trunk(self, model: ModelSettings) -> bool:
        """Return whether the critic may be a head on the actor's layers.

        Saved weights are not shared, since a fresh critic's gradient would spoil them.
        """
        convolutional = model.capabilities.form == "convolutional"
        return convolutional and self.critic_hidden is None and not model.init_from

    def completed(self, model: ModelSettings) -> Self:
        return replace(self, critic_hidden=critic_layers(self.critic_hidden, model))
