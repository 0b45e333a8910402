"""How many workers an algorithm can keep busy. The settings decide, never the worker count."""

import math
from dataclasses import dataclass
from typing import Self

from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import lanes_per_task
from rlbench.envs.settings import EnvSettings


@dataclass(frozen=True)
class Workload:
    """The tasks that an algorithm hands out at once."""

    tasks: int
    key: str  # the setting that adds work
    episodes: int = 0  # in those tasks together, if `env.lanes_per_task` is what cuts them
    later: int = 0  # the most tasks that it will have, if their number grows

    @classmethod
    def of_episodes(
        cls, env: EnvSettings, info: EnvInfo, episodes: int, key: str, later: int = 0
    ) -> Self:
        lanes = lanes_per_task(env, info)
        return cls(math.ceil(episodes / lanes), key, episodes, math.ceil(later / lanes))

    def describe(self, workers: int) -> str:
        """How many of the workers have work, and what to change for more."""
        later = f" ({self.later:,} later in the run)" if self.later > self.tasks else ""
        if workers <= self.tasks:
            fix = "lower env.lanes_per_task or raise" if self.episodes > self.tasks else "raise"
            return f"up to {self.tasks:,} can be kept busy{later}. For more, {fix} {self.key}."
        busy = f"only {self.tasks:,} of {workers:,} can be kept busy{later}."
        lanes = max(1, math.ceil(self.episodes / workers))
        if (finer := math.ceil(self.episodes / lanes)) > self.tasks:
            # A batch of a quick simulator costs little more than one of its episodes.
            fix = f"env.lanes_per_task={lanes} makes it {finer:,}"
            return f"{busy} {fix}, which pays if tasks are slow."
        return f"{busy} Use fewer, or raise {self.key}."
