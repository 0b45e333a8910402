"""Settings of `algo=commdqn`, `commac`, `dial` and `rial`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from annotated_types import Ge, Le, Lt

from rlbench.algos.off_policy.settings import OffPolicySettings, Schedule
from rlbench.algos.settings import Capabilities
from rlbench.policies.specs import Pooling
from rlbench.settings import Count, Natural, NonNegative, Positive, Share


@dataclass(frozen=True)
class CommSettings(OffPolicySettings):
    """The keys of conf/algo/commdqn.yaml."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *("replay_size", "message_size", "memory", "sequence_length", "delay"),
        *("curriculum_stride", "curriculum_iterations"),
    )

    message: Literal["none", "learned", "q_values", "discrete"]
    message_size: Annotated[Count, Le(1024)]
    delay: Annotated[Natural, Le(1)]
    dru_sigma: NonNegative | None
    delivery: Share
    pooling: Pooling
    gate: bool
    gate_cost: NonNegative
    consistency_weight: NonNegative
    shared: bool
    memory: Annotated[Natural, Le(8)]
    sequence_length: Annotated[Count, Le(10_000)] | None
    own_share: Share
    actor: bool
    entropy_weight: NonNegative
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
    dru_growth: Annotated[float, Ge(1), Le(1000)]
    dru_growth_steps: Count

    @property
    def stateless(self) -> bool:
        """Whether a step depends on no earlier one."""
        return not self.memory and (not self.delay or self.message == "none")

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            ("dense", "convolutional"), image_model="cnn", actions="discrete", teams=True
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
