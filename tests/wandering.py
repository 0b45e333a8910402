"""Runs whose episodes outlast a round, on environments that log every step of training.

A lane takes 8 steps a round, and an episode has 13 to 19, so a stop finds episodes open.
"""

import multiprocessing
import random
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

FIRST_TRAINING_SEED = 2**27


class Wanderer(gymnasium.Env):
    """Keep a point near the origin. Its speed and the wind's generator are hidden state."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, case):
        self.log = f"{case}.log"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seed = seed or 0
        self.length = self.np_random.integers(13, 20)
        self.time = 0
        self.place = self.np_random.normal()
        self.speed = 0.0
        return np.float32([self.place]), {}

    def step(self, action):
        self.time += 1
        if self.seed >= FIRST_TRAINING_SEED:
            with open(self.log, "a") as log:
                log.write(f"{self.seed} {self.time}\n")
        self.speed += 0.1 * (float(action[0]) + self.np_random.normal())
        self.place += self.speed
        over = bool(self.time == self.length)
        terminated = over and self.time % 2 == 0
        return np.float32([self.place]), -abs(self.place), terminated, over and not terminated, {}


class Wanderers(ParallelEnv):
    """Two agents push one `Wanderer`."""

    metadata = {}
    possible_agents = ["left", "right"]

    def __init__(self, case):
        self.point = Wanderer(case)

    def observation_space(self, agent):
        return Wanderer.observation_space

    def action_space(self, agent):
        return Wanderer.action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return tuple(map(self._for_both, self.point.reset(seed=seed)))

    def step(self, actions):
        step = self.point.step(sum(actions.values()) / 2)
        if step[2] or step[3]:
            self.agents = []
        return tuple(map(self._for_both, step))

    def _for_both(self, value):
        return dict.fromkeys(self.possible_agents, value)


class Lottery(Executor):
    """Two processes that draw lots for each task, so that actors keep changing places."""

    def __init__(self):
        context = multiprocessing.get_context("fork")
        self.processes = [ProcessPoolExecutor(1, context) for _ in range(2)]
        self.lots = random.Random(0)

    def submit(self, function, /, *arguments):
        return self.lots.choice(self.processes).submit(function, *arguments)

    def shutdown(self, wait=True):
        for process in self.processes:
            process.shutdown(wait)


def replayed_steps(name):
    """Return how many steps of this case were played again, and empty its log."""
    log = Path(f"{name}.log")
    steps = log.read_text().splitlines()
    log.unlink()
    return len(steps) - len(set(steps))


ROUNDS = ["algo.actors=3", "algo.lanes=2", "algo.steps=16", "algo.batch_size=16"]
PPO = ["algo=ppo", *ROUNDS, "algo.epochs=1", "model.hidden=[8]"]
TD3 = ["algo=td3", *ROUNDS, "algo.warmup_steps=40", "algo.n_step=3", "model.hidden=[8]"]
TEAM = ["algo=commppo", *PPO[1:], "algo.batch_size=96", "algo.message_size=2", "algo.memory=1"]


def on_gymnasium(name):
    return ["env=gym", f"env.entry_point={__name__}:Wanderer", f"env.kwargs.case={name}"]


def on_pettingzoo(name):
    return ["env=pettingzoo", f"env.entry_point={__name__}:Wanderers", f"env.kwargs.case={name}"]


NATIVE = {
    "ppo_native": [*PPO, "env=pendulum", "env.max_steps=13"],
    "td3_native": [*TD3, "env=pendulum", "env.max_steps=13"],
    "team_native": [*TEAM, "env=traffic", "env.max_steps=13"],
}
LOGGED = {
    "ppo_gymnasium": [*PPO, *on_gymnasium("ppo_gymnasium")],
    "td3_gymnasium": [*TD3, *on_gymnasium("td3_gymnasium")],
    "team_pettingzoo": [*TEAM, *on_pettingzoo("team_pettingzoo")],
}
