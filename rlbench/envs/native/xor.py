"""XOR as an episode: the four cases in random order, each paying one minus its squared error."""

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Step
from rlbench.envs.native.base import NativeEnv, draw_per_lane

CASES = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], dtype=np.float32)


class XOR(NativeEnv):
    """An episode succeeds if all four answers are on the right side of one half."""

    observation_space = Box(0.0, 1.0, (2,))
    action_space = Box(0.0, 1.0, (1,))
    max_steps = len(CASES)
    lane_arrays = ("cases", "correct")

    def start(self, seeds: np.ndarray) -> np.ndarray:
        self.cases = draw_per_lane(seeds, lambda rng: rng.permutation(CASES))
        self.correct = np.ones(len(seeds), dtype=bool)
        return self.cases[:, 0].copy()

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        clocks = self.clocks(lanes)
        asked = self.cases[lanes, clocks - 1]
        error = actions[:, 0].astype(np.float64) - (asked[:, 0] != asked[:, 1])
        self.correct[lanes] &= abs(error) < 0.5
        over = clocks == len(CASES)
        following = self.cases[lanes, clocks % len(CASES)]
        return Step(following, 1 - error**2, over, self.out_of_time(lanes), self.correct[lanes])
