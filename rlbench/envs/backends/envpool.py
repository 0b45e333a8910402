"""EnvPool's compiled MuJoCo tasks as a BatchEnv."""

from typing import Any

import envpool
import gymnasium
import numpy as np

from rlbench.envs import info_numbers, spaces
from rlbench.envs.batch import Batch, Continuity, Step, View
from rlbench.envs.settings import EnvSettings


class EnvPoolBatch:
    """One pool for each `reset`, since EnvPool takes seeds only as it is built.

    A lane's later episodes follow from its first seed.
    """

    continuity: Continuity = "none"

    def __init__(self, settings: EnvSettings, kwargs: dict[str, Any]) -> None:
        limit = settings.max_steps or gymnasium.spec(str(settings.id)).max_episode_steps
        self.options: dict[str, Any] = {"task_id": settings.id, "max_episode_steps": limit}
        self.pool: Any = None

    def observed(self, given: Any) -> Batch:
        """Return the pool's observations as a batch."""
        return given

    def reset(self, seeds: np.ndarray) -> Batch:
        self.close()
        self.pool = envpool.make_gymnasium(
            num_envs=len(seeds), num_threads=1, env_seed=seeds.tolist(), **self.options
        )
        return self.observed(self.pool.reset()[0])

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        return self.observed(self.pool.reset(lanes.astype(np.int32))[0])

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        given, rewards, terminated, truncated, info = self.pool.step(
            actions, lanes.astype(np.int32)
        )
        observations = self.observed(given)
        rewards = np.where(spaces.finite_rows(observations), rewards.astype(np.float64), np.nan)
        numbers = info_numbers.of_vector(info, len(lanes))
        return Step(observations, rewards, terminated, truncated, info=numbers)

    def offer_view(self, view: View) -> None:
        """These tasks have no images."""

    def close(self) -> None:
        if self.pool is not None:
            self.pool.close()
            self.pool = None
