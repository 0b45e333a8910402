"""EnvPool's compiled Box2D and MuJoCo tasks as a BatchEnv."""

from typing import Any

import envpool
import gymnasium
import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step


class EnvPoolBatch:
    def __init__(self, env_id: str, max_steps: int | None) -> None:
        self.id = env_id
        self.max_steps = max_steps or gymnasium.spec(env_id).max_episode_steps
        self.pool: Any = None

    def reset(self, seeds: np.ndarray) -> Batch:
        # EnvPool takes seeds only as it is built.
        self.close()
        self.pool = envpool.make_gymnasium(
            self.id,
            num_envs=len(seeds),
            num_threads=1,
            env_seed=seeds.tolist(),
            max_episode_steps=self.max_steps,
        )
        return self.pool.reset()[0]

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        observations, rewards, terminated, truncated, _ = self.pool.step(
            actions, env_id=lanes.astype(np.int32)
        )
        rewards = np.where(spaces.finite_rows(observations), rewards.astype(np.float64), np.nan)
        return Step(observations, rewards, terminated, truncated)

    def close(self) -> None:
        if self.pool is not None:
            self.pool.close()
            self.pool = None
