"""Tasks and a network that are not built in, written as a user would write them."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformObservation
from torch import nn


def cartpole_without_velocities() -> gymnasium.Env:
    """It shows the cart's place and the pole's angle, so balancing takes memory."""
    space = Box(-np.inf, np.inf, (2,))
    return TransformObservation(gymnasium.make("CartPole-v1"), lambda seen: seen[::2], space)


class Catch(gymnasium.Env):
    """A ball falls through a small picture, and a paddle in the last row earns 1 by meeting it."""

    SIDE = 7
    observation_space = Box(0, 255, (SIDE, SIDE, 1), np.uint8)

    def __init__(self, discrete: bool = False) -> None:
        self.discrete = discrete
        self.action_space = Discrete(3, start=-1) if discrete else Box(-1, 1, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row = 0
        self.column, self.paddle = self.np_random.integers(self.SIDE, size=2)
        return self._picture(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        move = int(action) if self.discrete else round(float(action[0]))
        self.paddle = np.clip(self.paddle + move, 0, self.SIDE - 1)
        self.row += 1
        has_landed = self.row == self.SIDE - 1
        is_caught = has_landed and self.paddle == self.column
        return self._picture(), float(is_caught), has_landed, False, {}

    def _picture(self) -> np.ndarray:
        picture = np.zeros((self.SIDE, self.SIDE, 1), np.uint8)
        picture[-1, self.paddle] = 128
        picture[self.row, self.column] = 255
        return picture


class Network(nn.Sequential):
    """A module for CartPole, which takes no `outputs` and so cannot be widened."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 2))
