"""The settings of the learners of teams."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from annotated_types import Ge, Le, Lt

from rlbench.algos.off_policy.settings import OffPolicySettings, Schedule
from rlbench.algos.on_policy.settings import EpochSettings
from rlbench.algos.settings import AlgoSettings, Capabilities
from rlbench.policies.specs import Pooling
from rlbench.settings import Count, Natural, NonNegative, Positive, Share


@dataclass(frozen=True, kw_only=True)
class ChannelSettings(AlgoSettings):
    """The keys that every team has, for its agents and their channel."""

    message: Literal["none", "learned", "q_values", "discrete"]
    message_size: Annotated[Count, Le(1024)]
    delay: Annotated[Natural, Le(1)]
    pooling: Pooling
    gate: bool
    gate_cost: NonNegative
    shared: bool
    memory: Annotated[Natural, Le(8)]

    @property
    def stateless(self) -> bool:
        """Whether a step depends on no earlier one."""
        return not self.memory and (not self.delay or self.message == "none")


@dataclass(frozen=True, kw_only=True)
class TeamPPOSettings(ChannelSettings, EpochSettings):
    """The keys of conf/algo/commppo.yaml."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *("message_size", "delay", "memory"),
        *("initial_std", "embedding_std"),
    )

    message: Literal["none", "learned"]
    team_share: Share
    central_critic: bool
    barrier_weight: NonNegative
    embedding_std: Positive | None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(("dense", "convolutional"), image_model="cnn", teams=True, samples=True)


@dataclass(frozen=True, kw_only=True)
class CommSettings(ChannelSettings, OffPolicySettings):
    """The keys of conf/algo/commdqn.yaml, which `commac`, `dial` and `rial` have too."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *("message_size", "delay", "memory"),
        *("replay_size", "sequence_length", "curriculum_stride", "curriculum_iterations"),
    )

    dru_sigma: NonNegative | None
    dru_growth: Annotated[float, Ge(1), Le(1000)]
    dru_growth_steps: Count
    delivery: Share
    consistency_weight: NonNegative
    sequence_length: Annotated[Count, Le(10_000)] | None
    own_share: Share
    actor: bool
    entropy_weight: NonNegative
    normalise: bool
    scale_rewards: bool
    updates: Count
    on_policy: bool
    target_every: Count
    optimiser: Literal["adam", "sgd", "rmsprop"]
    momentum: Annotated[float, Ge(0), Lt(1)]
    max_gradient_norm: Positive
    epsilon_start: Share
    epsilon_end: Share
    epsilon_steps: Count
    demonstration: str | None
    curriculum_stride: Count
    curriculum_iterations: Count

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            ("dense", "convolutional"),
            image_model="cnn",
            actions="discrete",
            teams=True,
            samples=self.actor,
        )

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            steps=self.steps,
            lanes=self.lanes,
            episodes=self.episodes,
            whole_episodes=True,
            updates_per_round=self.updates,
            on_policy=self.on_policy,
        )
