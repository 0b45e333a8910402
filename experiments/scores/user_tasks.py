"""A task and a network that are not built in, written as a user would write them."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation
from torch import nn


def cartpole_without_velocities() -> gymnasium.Env:
    """It shows the cart's place and the pole's angle, so balancing takes memory."""
    space = Box(-np.inf, np.inf, (2,))
    return TransformObservation(gymnasium.make("CartPole-v1"), lambda seen: seen[::2], space)


class Network(nn.Sequential):
    """A module for CartPole, which takes no `outputs` and so cannot be widened."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 2))
