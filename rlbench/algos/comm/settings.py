"""Settings of `algo=commdqn`, `commac`, `dial` and `rial`."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from annotated_types import Ge, Le, Lt

from rlbench.algos.algorithm import Algorithm, Context
from rlbench.algos.comm import demonstration
from rlbench.algos.off_policy.replay.settings import ReplaySettings
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.envs.teams import Team
from rlbench.errors import InputError, MismatchError
from rlbench.policies import storage
from rlbench.policies.settings import require_images
from rlbench.settings import Count, Natural, NonNegative, Positive, Share

LONGEST_SEQUENCE = 32  # steps, unless the user sets more
# Keys of a team's description that leave its weights' shapes and meaning as they are.
TRAINING_ONLY = ("delivery", "dru_sigma")


@dataclass(frozen=True)
class CommSettings(ReplaySettings):
    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *("replay_size", "message_size", "memory", "sequence_length", "delay"),
        *("curriculum_stride", "curriculum_iterations"),
    )

    message: Literal["none", "learned", "q_values", "discrete"]
    message_size: Annotated[Count, Le(1024)]
    delay: Annotated[Natural, Le(1)]
    dru_sigma: NonNegative | None
    delivery: Share
    pooling: Literal["sum", "concat"]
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
    dru_growth: Annotated[float, Ge(1), Le(1000)] = 1.0
    dru_growth_steps: Count = 1_000_000

    @property
    def stateless(self) -> bool:
        """Whether a step depends on no earlier one."""
        return not self.memory and (not self.delay or self.message == "none")

    def epsilon_at(self, steps: int) -> float:
        progress = min(steps / self.epsilon_steps, 1.0)
        return self.epsilon_start + progress * (self.epsilon_end - self.epsilon_start)

    def dru_sigma_at(self, steps: int) -> float | None:
        if self.dru_sigma is None:
            return None
        return float(self.dru_sigma * self.dru_growth ** min(steps / self.dru_growth_steps, 1.0))

    def models(self) -> tuple[str, ...]:
        return ("mlp", "cnn")

    def default_model(self, images: bool) -> str:
        return "cnn" if images else "mlp"

    def check_env(self, info: EnvInfo) -> None:
        if not info.agents:
            raise MismatchError(
                f"algo: {self.name} trains several agents, and this environment has one. Use "
                "algo=cma, openes, neat or ddpg, or an environment such as env=signal."
            )

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        spec = self.describe(info, model)
        if self.per and self.on_policy:
            raise InputError("algo.per: needs a replay to draw from. Add algo.on_policy=false.")
        if self.dru_growth > 1 and self.dru_sigma is None:
            raise InputError("algo.dru_growth: there is no DRU. Set algo.dru_sigma too.")
        if self.gate and self.message == "none":
            raise InputError("algo.gate: there is no message to gate. Set algo.gate=false.")
        if self.delay and self.message != "none" and self.sequence_length == 1:
            raise InputError("algo.sequence_length: must be 2 or more for messages with a delay.")
        self.check_replay(info)
        if self.demonstration:
            demonstration.check_env(env, "algo.demonstration")
            demonstration.read(self.demonstration)
        if model.init_from:
            saved = storage.read(model.init_from)
            saved.check_fits(info, "model.init_from")
            for key, value in spec.items():
                if key not in TRAINING_ONLY and saved.spec["team"][key] != value:
                    raise InputError(
                        f"model.init_from: the saved team has {key}={saved.spec['team'][key]}, and "
                        f"this run has {value}. Use the same settings."
                    )

    def describe(self, info: EnvInfo, model: Any) -> dict[str, Any]:
        """All that `models.agents` needs."""
        team = Team(info.observation_space, info.action_space)
        if not model.hidden:
            raise InputError(f"model.hidden: {self.name} needs at least one layer, as in [64].")
        shapes = {space.shape for space in team.observation_spaces.values()}
        if model.name == "cnn":
            require_images("cnn", info)
            if len(shapes) > 1:
                raise MismatchError("model: cnn needs images of one size. Use model=mlp.")
        own = ("message", "message_size", "delay", "dru_sigma", "delivery", "pooling", "gate")
        return {name: getattr(self, name) for name in (*own, "shared", "memory", "actor")} | {
            "agents": team.agents,
            "inputs": team.size,
            "actions": team.masks.shape[1],
            "hidden": model.hidden,
            "activation": model.activation,
            "channels": getattr(model, "channels", None),
            "shape": list(shapes.pop()) if model.name == "cnn" else None,
        }

    def steps_per_sequence(self, info: EnvInfo) -> int:
        if self.stateless:
            return 1
        return self.sequence_length or min(info.max_steps or LONGEST_SEQUENCE, LONGEST_SEQUENCE)

    def entry_bytes(self, info: EnvInfo) -> int:
        team = Team(info.observation_space, info.action_space)
        per_agent = 4 * team.size + team.masks.shape[1] + len(team.agents) + 22
        return (self.steps_per_sequence(info) + 1) * len(team.agents) * per_agent

    def build(self, context: Context) -> Algorithm:
        from rlbench.algos.comm.learner import TeamLearner

        return TeamLearner(context, self)
