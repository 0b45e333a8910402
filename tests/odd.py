"""Environments with the habits and faults that users' own ones have."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from pettingzoo import ParallelEnv

import rlbench
from rlbench.envs.native.adapters import as_gymnasium

UNIT = Box(-1, 1, (1,), np.float32)


class Coin(gymnasium.Env):
    """Four coins are shown in turn, and naming one pays 1."""

    observation_space, action_space = UNIT, Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tosses = self.np_random.integers(2, size=5).tolist()
        return self.shown(self.tosses[0]), self.told(self.tosses[0])

    def step(self, action):
        reward, side = self.paid(action, self.tosses.pop(0)), self.tosses[0]
        return self.shown(side), reward, len(self.tosses) == 1, False, self.told(side)

    def shown(self, side):
        return np.float32([side - 0.5])

    def told(self, side):
        return {}

    def paid(self, action, side):
        return int(action == side)


class Misdeclared(Coin):
    CASES = {
        "fractions": (Box(0, 1, (1,), np.int64), np.array([0.7])),
        "overflow": (Box(0, 255, (1,), np.uint8), np.array([300])),
        "transposed": (Box(0, 1, (2, 3)), np.zeros((3, 2))),
        "extra": (Dict(a=UNIT), {"a": np.zeros(1), "b": 1}),
        "missing": (Dict(a=UNIT, b=UNIT), {"a": np.zeros(1)}),
        "longer": (UNIT, np.zeros(2)),
        "choice": (Discrete(3), 3),
        "harmless": (UNIT, [5]),
    }

    def __init__(self, how):
        self.observation_space, self.value = self.CASES[how]

    def shown(self, side):
        return self.value


class LateFraction(gymnasium.Env):
    """Counts in a space of whole numbers, and by halves once it has passed 20."""

    observation_space, action_space = Box(0, 30, (1,), np.int64), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.count = 0.0
        return [self.count], {}

    def step(self, action):
        self.count += 1 if self.count < 20 else 0.5
        return [self.count], 0.0, self.count == 30, False, {}


class OldStep(Coin):
    def step(self, action):
        observation, reward, done, _, info = super().step(action)
        return observation, reward, done, info


class OldReset(Coin):
    def reset(self):
        return np.zeros(1)


class ResetWithoutInfo(Coin):
    def reset(self, seed=None, options=None):
        return super().reset(seed=seed)[0]


class Paying(Coin):
    def __init__(self, how):
        self.rewards = {"mixed": [1, np.ones(1)], "none": [None] * 2, "two": [np.ones(2)] * 2}[how]

    def paid(self, action, side):
        return self.rewards[side]


class OneWay(Coin):
    """Only the side that is not shown may be named, which no small network finds by luck."""

    def told(self, side):
        return {"action_mask": np.int8([side, 1 - side])}

    def paid(self, action, side):
        assert np.all(action != side)
        return 1


class OneWayInDict(OneWay):
    observation_space = Dict(observation=UNIT, action_mask=Box(0, 1, (2,), np.int8))

    def shown(self, side):
        return {"observation": np.zeros(1)} | super().told(side)

    def told(self, side):
        return {}


class OneWayTwice(OneWay):
    action_space = MultiDiscrete([2, 2])

    def told(self, side):
        return {"action_mask": (super().told(side)["action_mask"],) * 2}


class Board(Coin):
    def __init__(self, shape, dtype="uint8"):
        self.observation_space = Box(0, 1 if dtype == "bool" else 255, shape, np.dtype(dtype))

    def shown(self, side):
        board = np.zeros(self.observation_space.shape, self.observation_space.dtype)
        board[1, 2] = 2 * side
        return board


class Echo(gymnasium.Env):
    """Repeat the number that is shown. A few episodes of training end on a huge one."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,), np.float64), UNIT

    def __init__(self, glitch=0.0, offset=0.0):
        self.glitch, self.offset = glitch, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.numbers = list(self.np_random.uniform(-1, 1, 7))
        self.glitches = seed > 1000 and seed % 16 == 0
        return np.array([self.offset + self.numbers[0]]), {}

    def step(self, action):
        assert np.isfinite(action).all()
        reward = -abs(action[0] - self.numbers.pop(0))
        extra = self.offset + self.glitch * (self.glitches and len(self.numbers) == 2)
        return np.array([self.numbers[0] + extra]), reward, len(self.numbers) == 1, False, {}


class Slider(gymnasium.Env):
    observation_space = Dict(observation=UNIT, achieved_goal=UNIT, desired_goal=UNIT)
    action_space = UNIT

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.shown(np.zeros(1)), {}

    def step(self, action):
        self.steps += 1
        return self.shown(action), self.compute_reward(action, 0.5, {}), False, self.steps == 5, {}

    def shown(self, place):
        return {"observation": place, "achieved_goal": place, "desired_goal": np.full(1, 0.5)}

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired).sum(axis=-1)


def doubled(env):
    return gymnasium.wrappers.TransformReward(env, lambda reward: 2 * reward)


class Shifts(ParallelEnv):
    """Each agent earns 1 a step, for 2 and for 5 steps."""

    metadata = {"name": "shifts"}
    possible_agents, hours = ["early", "late"], {"early": 2, "late": 5}

    def __init__(self, habit):
        self.habit = habit

    def observation_space(self, agent):
        return Discrete(3)

    def action_space(self, agent):
        return Discrete(2 + 0 * self.clock if self.habit == "late_spaces" else 2)

    def reset(self, seed=None, options=None):
        self.clock, self.agents = 0, list(self.possible_agents)
        return self.shown(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.clock += 1
        over = {agent: self.clock >= self.hours[agent] for agent in self.agents}
        never = dict.fromkeys(over, False)
        flags = (never, over) if self.habit == "keeps_truncated" else (over, never)
        result = (self.shown(), dict.fromkeys(over, 1), *flags, {agent: {} for agent in over})
        if not self.habit.startswith("keeps"):
            self.agents = [agent for agent in over if not over[agent]]
        return result

    def shown(self):
        masked = {"observation": 1, "action_mask": np.int8([1, 0])}
        return dict.fromkeys(self.agents, masked if self.habit == "undeclared_mask" else 1)


class Tip(rlbench.Simulator):
    """`Tipped`, but for a flaw: the simulator pays `flaw` times the action on top."""

    observation_space = action_space = UNIT
    max_steps = 3

    def __init__(self, flaw=0.0):
        self.flaw = flaw

    def initial(self, rng):
        return rng.uniform(-1, 1, 1)

    def move(self, states, actions):
        states *= -1
        return (self.flaw * actions - actions**2)[:, 0], np.zeros(len(states), bool)

    def observe(self, states):
        return states


class Tipped(gymnasium.Wrapper):
    """The best action is 0."""

    def __init__(self, flaw=0.0):
        super().__init__(as_gymnasium(Tip()))


class Drift(rlbench.Simulator):
    """A point that is pushed about by noise, for ever. Its blocks of noise last for four steps."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,)), UNIT
    noise_size = 60

    def initial(self, rng):
        return rng.uniform(-1, 1, 1)

    def move(self, states, actions, noise):
        states += actions + noise.mean(axis=1, keepdims=True)
        return -abs(states[:, 0]), np.zeros(len(states), bool)

    def observe(self, states):
        return states


class Drifting(gymnasium.Env):
    """`Drift`, one episode at a time."""

    observation_space, action_space = Drift.observation_space, UNIT

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 1)
        return np.float32(self.place), {}

    def step(self, action):
        self.place += action + self.np_random.standard_normal(60).mean()
        return np.float32(self.place), -abs(self.place[0]), False, False, {}
