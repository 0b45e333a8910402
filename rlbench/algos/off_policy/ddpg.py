"""DDPG (Lillicrap et al. 2016) and D4PG (Barth-Maron et al. 2018).

They differ in the critic's head, and in keys of the replay.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from annotated_types import Ge, Le
from torch import Tensor

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.base import ActorCritic
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.ddpg import CompiledDDPG
from rlbench.algos.off_policy.exploration import SLOW_THETA, AddedNoise
from rlbench.algos.off_policy.heads import Categorical, Scalar
from rlbench.algos.off_policy.settings import ActorCriticSettings, Rate
from rlbench.algos.off_policy.statistics import Statistics
from rlbench.errors import InputError
from rlbench.settings import Count, NonNegative, Positive, Share

MAX_CLIPPED = 0.05  # of a target's mass, off the support, before the run warns


@dataclass(frozen=True, kw_only=True)
class DDPGSettings(ActorCriticSettings):
    """The keys of conf/algo/ddpg.yaml."""

    noise: Literal["gaussian", "ou"]
    sigma: NonNegative
    noise_theta: Rate
    random_share: Share
    actor_every: Count
    actor_rate_factor: Positive
    action_l2: NonNegative
    saturation_cost: NonNegative
    critic: Literal["scalar", "categorical"]
    atoms: Annotated[int, Ge(2), Le(4096)]
    value_min: float | None
    value_max: float | None

    def idle_keys(self, fine_tuning: bool) -> dict[str, str]:
        idle = super().idle_keys(fine_tuning)
        if self.noise != "ou":
            idle["noise_theta"] = "algo.noise is not ou"
        else:
            idle["drift"] = "with algo.noise=ou all of the noise drifts"
        if not self.sigma:
            idle |= dict.fromkeys(("noise", "noise_theta"), "algo.sigma is 0")
        if self.critic != "categorical":
            idle["atoms"] = "algo.critic is not categorical"
        return idle


class DDPG(ActorCritic):
    """DDPG and D4PG: a critic regresses on an n-step target, and a deterministic actor climbs it.

    Subclass it to change `target`, `critic_loss` or `actor_loss`. Each takes a `Batch`, and each
    loss returns a tensor of one number.

    Attributes:
        settings: The keys of `algo`.
        updates: The number of updates so far, including the one in progress.
        rng: The seeded NumPy generator of the update in progress.
        actor: The network from inputs to actions before their tanh.
        critics: A list of networks, each called as `critic(inputs, actions)`.
    """

    EXPLORER = AddedNoise
    TWIN: ClassVar[type[Twin]] = CompiledDDPG
    CRITICS: ClassVar[int] = 1
    UNSATURATED = 2.0  # Beyond this size of an output, tanh passes on less than 7% of a gradient.

    settings: DDPGSettings

    def __init__(self, setup: Setup, settings: DDPGSettings) -> None:
        categorical = settings.critic == "categorical"
        head = Categorical(settings.atoms, setup.device) if categorical else Scalar()
        super().__init__(setup, settings, head, self.CRITICS)
        self.action_cost = settings.action_l2  # in the critic's units

    def target(self, batch: Batch[Tensor]) -> Tensor:
        """Return y = R + γⁿ Q'(s', μ'(s')): for each row a value, or a distribution over atoms."""
        actions = self.target_actor(batch.next_inputs).tanh()
        outputs = self.target_critics[0](batch.next_inputs, actions)
        return self.head.target(outputs, batch.rewards, batch.discounts)

    def critic_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return the squared error from the target, or the cross-entropy, summed over critics."""
        return (batch.weights * self._critic_losses(batch)).mean()

    def actor_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return -Q(s, μ(s)), with costs on large actions and on saturated outputs.

        Adam takes full steps on the faint, steady gradient of an untrained critic. Without the
        second cost, that can drive an actor so deep into its tanh that no gradient gets through.
        """
        outputs: Tensor = self.actor(batch.inputs)
        actions = outputs.tanh()
        excess = outputs - outputs.clamp(-self.UNSATURATED, self.UNSATURATED)
        return (
            self.action_cost * actions.square().mean()
            + self.settings.saturation_cost * excess.square().mean()
            - self.values(batch.inputs, actions).mean()
        )

    def update(self, batch: Batch[Any]) -> Fit:
        settings = self.settings
        fit = self._update_critics(batch, self.critic_loss, self.critic_adam)
        if self.updates % settings.actor_every == 0:
            self._update_actor(batch, settings.learning_rate * settings.actor_rate_factor)
            self.networks.move_targets(settings.tau)
        return fit

    @classmethod
    def check(cls, setup: Setup, settings: DDPGSettings) -> None:
        low = settings.value_min
        high = settings.value_max
        if low is not None and high is not None and low >= high:
            raise InputError(f"algo.value_min: must be below algo.value_max ({high}); got {low}.")
        super().check(setup, settings)

    def prepare(self, statistics: Statistics) -> None:
        """Turn the settings that are in the task's units into the critic's."""
        settings = self.settings
        self.action_cost = settings.action_l2 / statistics.units.deviation
        low, high = statistics.units.scaled_bounds(settings.value_min, settings.value_max)
        if settings.critic == "categorical":
            low, high = statistics.support(low, high)
        self.head.set_range(low, high)

    def explorer_arguments(self, random_share: float, steps: int) -> tuple[float, ...]:
        settings = self.settings
        random_share = max(random_share, settings.random_share)
        if settings.noise == "ou":
            return settings.sigma, settings.noise_theta, random_share
        return settings.sigma, SLOW_THETA, random_share, settings.drift

    def review(
        self, metrics: dict[str, float], statistics: Statistics, warn: Callable[[str], None]
    ) -> None:
        if metrics.get("clipped_mass", 0) > MAX_CLIPPED:
            self.prepare(statistics)
            low, high = map(statistics.units.raw_values, (self.head.low, self.head.high))
            warn(
                f"The critic's support [{low:.4g}, {high:.4g}] saturated: over {MAX_CLIPPED:.0%} "
                "of a target fell outside it. Widen it with algo.value_min and algo.value_max."
            )
