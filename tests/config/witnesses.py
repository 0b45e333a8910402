"""Classes of a user's that fail unless they get exactly what they expect."""

import hashlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import rlbench

GIVEN = {"goal": (0, 3), "weights": np.float32([1, 2]), "table": {(0, 1): [np.uint8(7)]}}
SECRET = "open-sesame"
QUICK = {
    "budget": {"iterations": 1},
    "eval": {"episodes": 2, "validation_episodes": 2},
    "launcher": "local",
}


def same(a, b):
    """Whether two values are equal, and of the same types throughout."""
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray):
        return a.dtype == b.dtype and a.shape == b.shape and np.array_equal(a, b, equal_nan=True)
    if isinstance(a, dict):
        return same(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return a == b


def expect(given):
    """Spoil the value too, so that a second instance would notice if it were shared."""
    assert given == SECRET if type(given) is str else same(given, GIVEN), given
    if isinstance(given, dict):
        given.clear()


class Game(gymnasium.Env):
    """One step, which pays 1."""

    observation_space = Box(-1, 1, (1,))
    action_space = Discrete(2)

    def __init__(self, given=SECRET, more=SECRET):
        expect(given)
        expect(more)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, True, False, {}


class Door(Game):
    """Takes any token, and may show it in an error."""

    def __init__(self, token, blurts=False):
        self.token, self.blurts = token, blurts

    def step(self, action):
        if self.blurts:
            raise ConnectionError(f"The server refused {self.token.split()[-1]!r}.")
        pay = hashlib.sha256(self.token.encode()).digest()[0]
        return np.zeros(1, np.float32), float(pay), True, False, {}


class Wrapper(gymnasium.Wrapper):
    def __init__(self, env, given):
        super().__init__(env)
        expect(given)


class Search(rlbench.OpenES):
    def __init__(self, mean, seed, population, given):
        super().__init__(mean=mean, seed=seed, population=population, sigma=0.1)
        expect(given)


def Network(inputs, outputs, given):
    import torch

    expect(given)
    return torch.nn.Linear(inputs, outputs)


def spawned(workers, given):
    """A pool whose processes lack the user's variables, as those on another host do."""
    expect(given)
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(workers, context, initializer=forget_token)


def forget_token():
    os.environ.pop("TOKEN", None)


def train_witnesses(given):
    """A run that hands `given` to a class of the user's under every key that takes one."""

    def block(name):
        return {"_target_": f"{__name__}.{name}", "given": given}

    env = {"entry_point": f"{__name__}:Game", "kwargs": {"given": given}}
    settings = {
        "env": env | {"tasks": [{"more": given}], "wrappers": [block("Wrapper")]},
        "algo": {"name": "es", "population": 4, "strategy": block("Search")},
        "model": {"name": "torch", **block("Network")},
        "launcher": {"name": "executor", "workers": 1, **block("spawned")},
    }
    return rlbench.train(**QUICK | settings)
