"""What native simulators share: the clock of their lanes, which all start together."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space

from rlbench.envs.batch import Batch, EnvInfo, Step, View
from rlbench.errors import InputError


class NativeEnv(ABC):
    """A BatchEnv. Its constructor's arguments are the `env.kwargs` that it honours."""

    observation_space: Space[Any]
    action_space: Space[Any]
    max_steps: int
    lanes_per_task = 512

    @abstractmethod
    def start(self, seeds: np.ndarray) -> Batch: ...

    @abstractmethod
    def advance(self, actions: Batch, lanes: np.ndarray) -> Step: ...

    def info(self) -> EnvInfo:
        has_goals = hasattr(self, "compute_reward")
        return EnvInfo(
            self.observation_space, self.action_space, self.max_steps, has_goals=has_goals
        )

    def offer_view(self, view: View) -> None:  # noqa: B027
        """Draw frames at the policy's resolution from now on, if that is possible."""

    def reset(self, seeds: np.ndarray) -> Batch:
        self.steps = 0
        return self.start(seeds)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        self.steps += 1
        return self.advance(actions, lanes)

    def out_of_time(self, lanes: np.ndarray) -> np.ndarray:
        return (np.ones if self.steps >= self.max_steps else np.zeros)(len(lanes), dtype=bool)

    def close(self) -> None:  # noqa: B027
        pass


def draw_per_lane(seeds: np.ndarray, draw: Callable[[np.random.Generator], Any]) -> np.ndarray:
    """One draw for each lane, from the generator that Gymnasium's `reset(seed=)` would make."""
    distinct, index = np.unique(seeds, return_inverse=True)
    return np.array([draw(np.random.default_rng(int(seed))) for seed in distinct])[index]


def check_number(name: str, value: Any, low: float, high: float) -> None:
    """Refuse a constructor argument outside [low, high], or a fraction if the bounds are whole."""
    kind: Any = int if isinstance(low, int) else int | float
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
        what = "a whole number" if kind is int else "a number"
        raise InputError(f"env.kwargs.{name}: must be {what} from {low} to {high}, got {value!r}.")


def check_choice(name: str, value: Any, options: tuple[Any, ...]) -> None:
    if value not in options:
        listed = ", ".join(str(option).lower() for option in options)
        raise InputError(f"env.kwargs.{name}: must be one of {listed}, got {value!r}.")
