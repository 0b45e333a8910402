"""Two tasks of the results that are not built in, written as a user would write them."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformObservation


def cartpole_without_velocities() -> gymnasium.Env:
    """It shows the cart's place and the pole's angle, so balancing takes memory."""
    space = Box(-np.inf, np.inf, (2,))
    return TransformObservation(gymnasium.make("CartPole-v1"), lambda seen: seen[::2], space)


class Breakout(gymnasium.Env):
    """MinAtar's (Young and Tian 2019), with its sticky actions and its three useful ones."""

    observation_space, action_space = Box(0, 1, (10, 10, 4), bool), Discrete(3)

    def __init__(self) -> None:
        from minatar import Environment  # in the `bench` extra

        self.game = Environment("breakout")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.game.seed(seed)
        self.game.reset()
        self.game.last_action = 0
        return self.game.state(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        reward, over = self.game.act(self.game.minimal_action_set()[action])
        return self.game.state(), reward, over, False, {}
