"""A user's code that stored runs name. It must stay as it is, as the runs do."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from torch import nn


class PartlyFrozen(nn.Sequential):
    """A frozen layer between two that are trained."""

    def __init__(self, inputs, outputs):
        frozen = nn.Linear(2, 2).requires_grad_(False)
        super().__init__(nn.Linear(inputs, 2), frozen, nn.Tanh(), nn.Linear(2, outputs))


class Precise(gymnasium.Env):
    """Answer with the number shown, which is a float64."""

    observation_space = Box(-1, 1, (1,), np.float64)
    action_space = Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        self.shown = self.np_random.uniform(-1, 1, 1)
        return self.shown, {}

    def step(self, action):
        reward = -(float(action[0] - self.shown[0]) ** 2)
        self.time += 1
        self.shown = self.np_random.uniform(-1, 1, 1)
        return self.shown, reward, self.time == 4, False, {}
