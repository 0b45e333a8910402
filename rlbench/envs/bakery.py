"""A small inventory task, written twice as a user would: as an `Env`, and as a `VectorEnv`.

A bakery decides each evening how much of two kinds to bake for the next day. What is not sold on
its first day sells at half price on the second, and is then thrown away.
"""

from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

CUSTOMERS = np.array([40.0, 12.0])  # for each kind, on an average day
PRICES = np.array([3.0, 9.0])
COSTS = 0.4 * PRICES
DAYS = 120
SHOWN = Box(0, np.inf, (3,))  # yesterday's leftovers of each kind, and how busy tomorrow will be
BAKED = Box(np.zeros(2, np.float32), np.float32(3 * CUSTOMERS))


class Day(NamedTuple):
    """How a day went, in one bakery or with a row for each of many."""

    leftovers: np.ndarray
    profit: np.ndarray


def busyness(day: int) -> float:
    """Return a day's customers as a multiple of the average."""
    return 1.5 if day % 7 >= 5 else 0.8


def trade(leftovers: np.ndarray, baked: np.ndarray, day: int, rng: np.random.Generator) -> Day:
    """Sell the fresh goods first, and then yesterday's."""
    demand = rng.poisson(busyness(day) * CUSTOMERS, baked.shape)
    fresh = np.minimum(demand, baked)
    stale = np.minimum(demand - fresh, leftovers)
    return Day(baked - fresh, (fresh + 0.5 * stale) @ PRICES - baked @ COSTS)


def show(leftovers: np.ndarray, day: int) -> np.ndarray:
    """Return the observation of one bakery, or of many."""
    forecast = np.full((*leftovers.shape[:-1], 1), busyness(day))
    return np.concatenate([leftovers, forecast], axis=-1, dtype=np.float32)


class Bakery(gymnasium.Env):
    """One bakery."""

    observation_space = SHOWN
    action_space = BAKED

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.day = 0
        self.leftovers = np.zeros(2)
        return show(self.leftovers, self.day), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.leftovers, profit = trade(self.leftovers, action, self.day, self.np_random)
        self.day += 1
        return show(self.leftovers, self.day), float(profit), False, self.day == DAYS, {}


class Bakeries(VectorEnv):
    """Many bakeries with one calendar, which all start again in the step that ends them."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012
    single_observation_space = SHOWN
    single_action_space = BAKED

    def __init__(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.observation_space = batch_space(SHOWN, num_envs)
        self.action_space = batch_space(BAKED, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.day = 0
        self.leftovers = np.zeros((self.num_envs, 2))
        return show(self.leftovers, self.day), {}

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict]:
        self.leftovers, profits = trade(self.leftovers, actions, self.day, self.np_random)
        self.day += 1
        shown = show(self.leftovers, self.day)
        terminated = np.zeros(self.num_envs, bool)
        truncated = np.full(self.num_envs, self.day == DAYS)
        info = {}
        if self.day == DAYS:
            info = {"final_obs": shown, "_final_obs": truncated}
            shown, _ = self.reset()
        return shown, profits, terminated, truncated, info
