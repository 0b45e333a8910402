"""Bit flipping (Andrychowicz et al. 2017): reach a random string, flipping one bit per step."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict

from rlbench.envs.batch import Batch, Step
from rlbench.envs.native.base import NativeEnv, check_number, draw_per_lane


class BitFlip(NativeEnv):
    """The largest action flips its bit. Each step costs 1, but for the one that ends the task."""

    lane_arrays = ("state", "goal")

    def __init__(self, bits: int = 15) -> None:
        check_number("bits", bits, 1, 1024)
        string = Box(0.0, 1.0, (bits,))
        self.observation_space = Dict(
            dict.fromkeys(("achieved_goal", "desired_goal", "observation"), string)
        )
        self.action_space = Box(-1.0, 1.0, (bits,))
        self.bits = self.max_steps = bits

    def start(self, seeds: np.ndarray) -> Batch:
        strings = draw_per_lane(seeds, lambda rng: rng.integers(2, size=(2, self.bits)))
        self.state, self.goal = strings.swapaxes(0, 1).astype(np.float32)
        return self._observe(np.arange(len(seeds)))

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        flipped = (lanes, actions.argmax(axis=1))
        self.state[flipped] = 1 - self.state[flipped]
        rewards = self.compute_reward(self.state[lanes], self.goal[lanes], None)
        reached = rewards == 0
        return Step(self._observe(lanes), rewards, reached, self.out_of_time(lanes), reached)

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> Any:
        return (achieved == desired).all(axis=-1) - 1.0

    def compute_terminated(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> Any:
        return (achieved == desired).all(axis=-1)

    def _observe(self, lanes: np.ndarray) -> Batch:
        state = self.state[lanes]
        return {"achieved_goal": state, "desired_goal": self.goal[lanes], "observation": state}
