"""Settings of `algo=ddpg` and `algo=d4pg`."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Gt, Le
from gymnasium.spaces import Box, flatdim

from rlbench import machine
from rlbench.algos.algorithm import Algorithm, Context
from rlbench.algos.off_policy.goals import make_hindsight
from rlbench.algos.off_policy.replay.settings import ReplaySettings
from rlbench.algos.start import network_start
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, MismatchError
from rlbench.launchers import mpi
from rlbench.policies.settings import Widths
from rlbench.settings import Count, Natural, NonNegative, Positive, Share

Rate = Annotated[float, Gt(0), Le(1)]


@dataclass(frozen=True)
class DDPGSettings(ReplaySettings):
    STRUCTURAL: ClassVar[tuple[str, ...]] = ("replay_size", "atoms", "actors", "lag")

    topology: Literal["actor_learner", "hogwild"]
    actors: Annotated[Count, Le(4096)]
    lag: Annotated[Natural, Le(100)]
    updates_per_step: Annotated[Positive, Le(1000)]
    n_step: Annotated[Count, Le(1000)]
    critic: Literal["scalar", "categorical"]
    critic_hidden: Widths | None
    atoms: Annotated[int, Ge(2), Le(4096)]
    value_min: float | None
    value_max: float | None
    twin_critics: bool
    target_noise: NonNegative
    tau: Rate
    actor_every: Count
    actor_rate_factor: Positive
    action_l2: NonNegative
    noise: Literal["gaussian", "ou"]
    sigma: NonNegative
    noise_theta: Rate
    random_share: Share
    normalise: bool
    her: bool
    her_share: Share
    her_keep_idle: Share = 1.0

    def models(self) -> tuple[str, ...]:
        return ("mlp", "linear")

    def check_env(self, info: EnvInfo) -> None:
        super().check_env(info)
        space = info.action_space
        if not isinstance(space, Box) or space.dtype.kind != "f":
            raise MismatchError(
                f"algo: {self.name} needs continuous actions, and this environment has {space}. "
                "Use algo=cma, openes or neat."
            )
        if not space.is_bounded():
            raise MismatchError(
                f"algo: {self.name} needs bounded actions, and this environment has {space}. "
                "Bound them with a wrapper, or use algo=cma, openes or neat."
            )
        if self.her and not info.has_goals:
            raise MismatchError(
                "algo.her: needs a dict of observation, achieved_goal and desired_goal, and "
                "a compute_reward method. Use algo.her=false, or a goal task such as env=bitflip."
            )

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        low, high = self.value_min, self.value_max
        if low is not None and high is not None and low >= high:
            raise InputError(f"algo.value_min: must be below algo.value_max ({high}); got {low}.")
        hogwild = self.topology == "hogwild"
        if hogwild and mpi.started_ranks() > 1:
            raise InputError("algo.topology: hogwild runs on one machine, so not under mpiexec.")
        self.check_replay(info, self.actors if hogwild else 1)
        machine.require_memory(
            80 * model.size(info) + 400e6 * self.actors * hogwild,
            "model.hidden, algo.actors: this learner",
            "Use smaller layers or fewer actors.",
        )
        network_start(env, info, model, seed=0)
        if self.her:
            hindsight = make_hindsight(env, info, self.her_share)
            goals = np.zeros((5, hindsight.desired.stop - hindsight.desired.start), np.float32)
            hindsight.reward(goals, goals)

    def entry_bytes(self, info: EnvInfo) -> int:
        return 8 * flatdim(info.observation_space) + 4 * flatdim(info.action_space) + 10

    def build(self, context: Context) -> Algorithm:
        if self.topology == "hogwild":
            from rlbench.algos.off_policy.hogwild import Hogwild

            return Hogwild(context, self)
        from rlbench.algos.off_policy.actor_learner import ActorLearner

        return ActorLearner(context, self)
