"""A trained world model as an environment."""

from typing import Any

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Continuity, Step, View
from rlbench.policies.world_model.imagination import Imagination
from rlbench.policies.world_model.layers import Arrays, Memory, SharedLayer


class Dream:
    """A `BatchEnv` whose observations are the controller's inputs, and whose step is a decision.

    A seed picks a row of `starts`, which holds z, h and c of real moments, and all later draws.
    """

    continuity: Continuity = "none"  # Only evolution plays it, in whole episodes.

    def __init__(
        self,
        world: Arrays,
        starts: Arrays,
        action_space: dict[str, Any],
        temperature: float,
        horizon: int,
        view: View | None = None,
    ) -> None:
        self.world = world
        self.starts = starts
        self.temperature = temperature
        self.horizon = horizon
        self.action_space = spaces.from_json(action_space)
        self.memory = Memory(world)
        self.outcome = SharedLayer(world["outcome.head.weight"], world["outcome.head.bias"])

    def reset(self, seeds: np.ndarray) -> Batch:
        self.memory.start(len(seeds))
        self.imagination = Imagination(self.world, self.temperature, len(seeds))
        self.z = np.empty((len(seeds), self.starts["z"].shape[1]), np.float32)
        self.clocks = np.empty(len(seeds), np.int64)
        return self.restart(np.arange(len(seeds)), seeds)

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        self.imagination.seed(lanes, seeds)
        rows = (self.imagination.uniform(lanes) * len(self.starts["z"])).astype(int)
        self.z[lanes] = self.starts["z"][rows]
        self.memory.h[lanes] = self.starts["h"][rows]
        self.memory.c[lanes] = self.starts["c"][rows]
        self.clocks[lanes] = 0
        return self._features(self.z[lanes], self.memory.h[lanes])

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        z = self.z[lanes]
        self.memory.step(z, spaces.flatten(self.action_space, actions), lanes)
        h = self.memory.h[lanes]
        z = self.z[lanes] = self.imagination.next_codes(z, h, lanes)
        guess, logit = self.outcome(h)[:, :2].T.astype(float)
        rewards = guess / self.world["outcome.reward_scale"] + self.world["outcome.reward_mean"]
        ended = self.imagination.uniform(lanes) < (1 + np.tanh(logit / 2)) / 2
        self.clocks[lanes] += 1
        return Step(self._features(z, h), rewards, ended, self.clocks[lanes] >= self.horizon)

    def close(self) -> None:
        pass

    def _features(self, z: np.ndarray, h: np.ndarray) -> Batch:
        return (np.hstack([z, h]) - self.world["feature_mean"]) * self.world["feature_scale"]
