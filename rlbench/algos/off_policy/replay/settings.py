"""Settings that all learners from replay share."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from annotated_types import Le

from rlbench import machine
from rlbench.algos.algorithm import AlgoSettings
from rlbench.algos.off_policy.replay.buffer import Prioritisation, Replay
from rlbench.envs.batch import EnvInfo
from rlbench.settings import Count, Natural, Positive, Share


@dataclass(frozen=True)
class ReplaySettings(AlgoSettings):
    # Numbers that give a learner's state its shape, which PBT therefore cannot tune.
    STRUCTURAL: ClassVar[tuple[str, ...]] = ("replay_size",)

    episodes: Annotated[Count, Le(100_000)]
    gamma: Share
    learning_rate: Positive
    batch_size: Annotated[Count, Le(65_536)]
    replay_size: Count
    warmup_steps: Natural
    per: bool
    per_alpha: Share
    per_beta: Share
    per_beta_updates: Count

    def entry_bytes(self, info: EnvInfo) -> int:
        raise NotImplementedError

    def check_replay(self, info: EnvInfo, copies: int = 1) -> None:
        machine.require_memory(
            copies * self.replay_size * (self.entry_bytes(info) + 32 * self.per),
            f"algo.replay_size: a replay of {self.replay_size:,}",
            "Lower algo.replay_size.",
        )

    def bytes_to_come(self, info: EnvInfo, steps: float) -> float:
        return min(steps, self.replay_size) * self.entry_bytes(info)

    def make_replay(self) -> Replay:
        priorities = Prioritisation(self.per_alpha, self.per_beta, self.per_beta_updates)
        return Replay(self.replay_size, priorities if self.per else None)
