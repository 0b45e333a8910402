"""Small tasks on which training goes wrong in known ways."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Ailing(gymnasium.Env):
    """Four steps, whose reward the `kind` names."""

    observation_space = action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, kind):
        self.kind = kind

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        self.shown = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.shown, {}

    def step(self, action):
        self.time += 1
        return self.shown, getattr(self, self.kind)(float(action[0])), self.time == 4, False, {}

    def barren(self, action):
        return -1.0

    def copying(self, action):
        return -((action - self.shown[0]) ** 2)

    def salaried(self, action):
        return 5 + self.copying(action)

    def lottery(self, action):
        """Any change of the action draws anew, so shared seeds do not cancel the luck."""
        key = [int(self.np_random.integers(2**31)), int(abs(action) * 1e6)]
        return action + 1000 * np.random.default_rng(key).normal()

    def debt(self, action):
        """The first step pays for what the later ones charge."""
        return action if self.time == 1 else -0.7 * action**2

    def rich(self, action):
        return 1e5 * (2 + action)


class Levers(gymnasium.Env):
    """Four steps. The first lever pays 1, and the second a jackpot if it is pulled each time."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, jackpot):
        self.jackpot = jackpot

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = self.pulls = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        self.pulls += action
        reward = self.jackpot if self.pulls == 4 else 1.0 - action
        return np.zeros(1, np.float32), reward, self.time == 4, False, {}
