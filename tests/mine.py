"""What a user might write: environments (some faulty), a strategy, a model and an algorithm."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

TRAINING = 2**27  # the first training seed


class Point(gymnasium.Env):
    """Answer with the number shown. `fault` makes some training episodes go wrong."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, steps=3, bonus=0.0, fault=None):
        self.steps, self.bonus, self.fault = steps, bonus, fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=None if self.fault == "unseeded" else seed)
        self.time, self.seed = 0, seed or 0
        if self.fault == "slow" and self.seed >= TRAINING:
            with open("episodes.log", "a") as log:
                log.write(f"{os.getpid()}\n")
            time.sleep(0.3 if Path("be_slow").exists() else 0)
        return self._show(), {}

    def _show(self):
        draw = random.random() if self.fault == "global" else self.np_random.random()
        self.shown = np.array([2 * draw - 1], np.float32)
        return self.shown

    def step(self, action):
        self.time += 1
        reward = self.bonus - float(action[0] - self.shown[0]) ** 2
        shown = self._show()
        if self.seed >= TRAINING:
            if self.fault == "infinite_reward" and self.seed % 2:
                reward = float("inf")
            if self.fault == "nan_observation" and self.seed % 2:
                shown = shown * np.nan
            if Path("break").exists():
                self._break()
        return shown, reward, False, self.time == self.steps, {}

    def _break(self):
        if self.fault == "raise":
            raise ZeroDivisionError("the simulator broke")
        if self.fault == "hang":
            Path(f"hanging.{os.getpid()}").touch()
            time.sleep(3600)
        if self.fault == "exit_once":
            Path("break").unlink(missing_ok=True)
        if self.fault in ("exit", "exit_once"):
            os._exit(1)


gymnasium.registry.pop("Point-v0", None)
gymnasium.register("Point-v0", "mine:Point", max_episode_steps=1000)


class Counter(gymnasium.Env):
    """Shows 0, 1, 2, 3, and pays 1 a step."""

    observation_space = spaces.Box(0, 3, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, terminates=False):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        over = self.time == 3
        shown = np.array([self.time], np.float32)
        return shown, 1.0, over and self.terminates, over and not self.terminates, {}


OBSERVATIONS = {
    "box": spaces.Box(-np.inf, np.inf, (2, 3), np.float64),
    "scalar": spaces.Box(-3, 3, (), np.int32),
    "image": spaces.Box(0, 255, (20, 24, 3), np.uint8),
    "discrete": spaces.Discrete(4, start=2),
    "multidiscrete": spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, 1], [-1, 0]]),
    "multibinary": spaces.MultiBinary([2, 2]),
    "nested": spaces.Dict(
        z=spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]), a=spaces.MultiBinary(3)
    ),
    "text": spaces.Text(5),
}
ACTIONS = {
    "box": spaces.Box(np.float32([[0, -5], [2, 1]]), np.float32([[1, 9], [3, 1]])),
    "unbounded": spaces.Box(np.float64([-np.inf, 0]), np.float64([np.inf, np.inf]), None, float),
    "integers": spaces.Box(-2, 5, (2,), np.int64),
    "discrete": spaces.Discrete(3, start=-1),
    "multidiscrete": spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, 1], [-1, 0]]),
    "multibinary": spaces.MultiBinary(3),
    "dict": spaces.Dict(a=spaces.Discrete(2)),
}


class Spaces(gymnasium.Env):
    """Insists on valid actions, and counts its live instances."""

    live = most = 0

    def __init__(self, sees="box", does="box"):
        self.observation_space, self.action_space = OBSERVATIONS[sees], ACTIONS[does]
        Spaces.live += 1
        Spaces.most = max(Spaces.most, Spaces.live)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.shown = [self.observation_space.sample() for _ in range(4)]
        return self.shown.pop(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.shown.pop(), float(np.sum(action)), not self.shown, False, {}

    def close(self):
        Spaces.live -= 1


class Relay(ParallelEnv):
    """Unequal spaces, an action mask, and a runner who leaves after two steps."""

    possible_agents = ["runner", "keeper"]

    def observation_space(self, agent):
        if agent == "runner":
            return spaces.Discrete(3)
        return spaces.Dict(observation=spaces.Box(0, 9, (5,)), action_mask=spaces.MultiBinary(4))

    def action_space(self, agent):
        return spaces.Discrete(2, start=5) if agent == "runner" else spaces.Discrete(4)

    def _show(self, agents):
        self.mask = np.int8([1, 0, 1, 0] if self.time % 2 else [0, 1, 0, 1])
        keeper = {"observation": np.full(5, self.time, np.float32), "action_mask": self.mask}
        shown = {"runner": min(self.time, 2), "keeper": keeper}
        return {agent: shown[agent] for agent in agents}, {agent: {} for agent in agents}

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self._show(self.agents)

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert self.mask[actions["keeper"]]
        assert actions.get("runner", 5) in (5, 6)
        self.time += 1
        terminated = {agent: agent == "runner" and self.time == 2 for agent in self.agents}
        truncated = dict.fromkeys(self.agents, self.time == 4)
        rewards = {agent: 1.0 if agent == "runner" else 10.0 for agent in self.agents}
        shown, infos = self._show(self.agents)
        self.agents = [agent for agent in self.agents if not terminated[agent] | truncated[agent]]
        return shown, rewards, terminated, truncated, infos


class Elite:
    """A strategy: move to the mean of the best few samples."""

    def __init__(self, mean, population, seed, elites=4):
        self.mean, self.population, self.elites = mean, population, elites
        self.rng = np.random.default_rng(seed)

    def ask(self):
        self.asked = self.mean + 0.3 * self.rng.standard_normal((self.population, len(self.mean)))
        return self.asked

    def tell(self, fitness):
        self.mean = self.asked[np.argsort(fitness)[-self.elites :]].mean(axis=0)

    def state(self):
        return {"mean": self.mean, "rng": self.rng}

    def restore(self, state):
        self.mean, self.rng = state["mean"], state["rng"]


class Flat(Elite):
    def ask(self):
        return super().ask().ravel()


class Climber:
    """An algorithm: take the best of a few random moves."""

    def __init__(self, problem, directions=4):
        self.problem, self.directions, self.best = problem, directions, problem.initial

    def step(self):
        moves = self.problem.generator().normal(0, 0.3, (self.directions, len(self.best)))
        scores = self.problem.returns(self.best + moves, 2).mean(axis=1)
        self.best = self.best + moves[scores.argmax()]
        return {"train/score": scores.max()}

    def policy(self):
        return self.problem.policy(self.best)

    def state(self):
        return self.best

    def restore(self, state):
        self.best = state


def network(inputs, outputs, width=4):
    from torch import nn

    layers = nn.Linear(inputs, width), nn.LayerNorm(width), nn.Dropout(), nn.Linear(width, outputs)
    return nn.Sequential(*layers)


def threads(workers, name="worker"):
    Path("executor.log").write_text(f"{workers} {name}")
    return ThreadPoolExecutor(1)


def last_place(observations):
    return observations[-1, :2]
