"""The settings that learners from replay share."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from annotated_types import Gt, Le

from rlbench import registry
from rlbench.algos.settings import (
    NETWORKS,
    AlgoSettings,
    Capabilities,
    LearnerSettings,
    critic_layers,
)
from rlbench.policies.settings import ModelSettings, Widths
from rlbench.settings import Count, Natural, Positive, Share

Rate = Annotated[float, Gt(0), Le(1)]


class Schedule(NamedTuple):
    """How collecting and updating take turns. An iteration is one round."""

    steps: int  # of each actor in a round,
    lanes: int  # over at most so many lanes
    episodes: int | None  # of each actor, in place of those steps
    actors: int = 0  # 0 is one, whose episodes `env.lanes_per_task` cuts into tasks
    whole_episodes: bool = False  # whether steps wait for their episode's end to enter the replay
    lag: int = 0  # rounds that actors run ahead of the learner
    updates_per_step: float = 0.0  # the replay ratio
    updates_per_round: int = 0  # beside those
    on_policy: bool = False  # each update takes all of the last round, and nothing older
    hogwild_workers: int = 0


@dataclass(frozen=True)
class OffPolicySettings(AlgoSettings):
    """The replay's keys, and those that every learner from it has."""

    # Numbers that give a learner's state its shape, which PBT therefore cannot tune.
    STRUCTURAL: ClassVar[tuple[str, ...]] = ("replay_size",)

    steps: Annotated[Count, Le(500_000)]
    lanes: Annotated[Count, Le(4096)]
    episodes: Annotated[Count, Le(100_000)] | None
    gamma: Share
    learning_rate: Positive
    batch_size: Annotated[Count, Le(65_536)]
    replay_size: Count
    warmup_steps: Natural
    per: bool
    per_alpha: Share
    per_beta: Share
    per_beta_updates: Count

    @property
    def schedule(self) -> Schedule:
        raise NotImplementedError

    def idle_replay_keys(self) -> dict[str, str]:
        """Return the replay's keys that have no effect beside the others, each with the reason."""
        if self.per:
            return {}
        return dict.fromkeys(("per_alpha", "per_beta", "per_beta_updates"), "algo.per is false")

    def without_warmup(self) -> Self:
        return replace(self, warmup_steps=0)

    def untunable_keys(self) -> dict[str, str]:
        return super().untunable_keys() | {"warmup_steps": "only a member's start reads it"}


@dataclass(frozen=True, kw_only=True)
class TransitionSettings(OffPolicySettings, LearnerSettings):
    """The keys of conf/algo/_transitions.yaml, for one agent that learns from single steps."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = ("replay_size", "atoms", "actors", "lag")
    RULED: ClassVar[tuple[str, ...]] = ("gamma",)
    LONGEST_HORIZON: ClassVar[int] = 200  # steps, of a discount that follows the task
    ACTIONS: ClassVar[Literal["bounded", "discrete"]] = "bounded"
    SAMPLES: ClassVar[bool] = False

    topology: Literal["actor_learner", "hogwild"]
    actors: Annotated[Count, Le(4096)]
    lag: Annotated[Natural, Le(100)]
    updates_per_step: Annotated[Positive, Le(1000)]
    n_step: Annotated[Count, Le(1000)]
    normalise: bool
    scale_rewards: bool
    her: bool
    her_share: Share
    her_keep_idle: Share
    hold_updates: Natural

    def idle_keys(self, fine_tuning: bool) -> dict[str, str]:
        """Return the keys that have no effect beside the others, each with the reason."""
        idle = self.idle_replay_keys()
        if not self.her:
            idle |= dict.fromkeys(("her_share", "her_keep_idle"), "algo.her is false")
        if fine_tuning:
            idle["normalise"] = "the weights of model.init_from keep their own statistics"
        else:
            idle["hold_updates"] = "there is no model.init_from to hold"
        return idle

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            NETWORKS,
            image_model="cnn",
            actions=self.ACTIONS,
            needs_goals=self.her,
            samples=self.SAMPLES,
            own_processes=self.topology == "hogwild",
        )

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            steps=self.steps,
            lanes=self.lanes,
            episodes=self.episodes,
            actors=self.actors,
            whole_episodes=self.her,
            lag=self.lag,
            updates_per_step=self.updates_per_step,
            hogwild_workers=self.actors if self.topology == "hogwild" else 0,
        )


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(TransitionSettings):
    """With the keys of critics that have targets."""

    LONGEST_HORIZON = 100  # A critic of continuous actions learns a longer one too slowly.

    critic_hidden: Widths | None
    tau: Rate
    drift: Share

    def completed(self, model: ModelSettings) -> Self:
        return replace(self, critic_hidden=critic_layers(self.critic_hidden, model))


def learner_class(settings: OffPolicySettings) -> Any:
    """Return the `Learner` that the driver runs under these settings."""
    if isinstance(settings, TransitionSettings):  # The registry names the learner that it holds.
        return registry.load("algos.off_policy.agent:Agent")
    return registry.implementation("algo", settings.family)
