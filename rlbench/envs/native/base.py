"""What native simulators share: their lanes' clocks, and restarting a lane."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from gymnasium import Space

from rlbench.envs.batch import Batch, Continuity, EnvInfo, Snapshot, Step, View
from rlbench.errors import InputError
from rlbench.kernels.seeds import default_rngs


class NativeEnv(ABC):
    """A BatchEnv. Its constructor's arguments are the `env.kwargs` that it honours."""

    observation_space: Space[Any]
    action_space: Space[Any]
    max_steps: int
    continuity: Continuity = "arrays"
    lanes_per_task = 512
    lane_arrays: tuple[str, ...] = ("state",)  # the attributes that have one row for each lane
    adapter = "envs.native.adapters:as_gymnasium"  # makes an ordinary environment of one lane

    @abstractmethod
    def start(self, seeds: np.ndarray) -> Batch:
        """Make new lane arrays with one episode per seed, and return the first observations."""

    @abstractmethod
    def advance(self, actions: Batch, lanes: np.ndarray) -> Step:
        """Move the listed lanes on by one step, which their clocks already count."""

    @classmethod
    def lacks(cls, kwargs: dict[str, Any]) -> list[str]:
        """Return what these `env.kwargs` ask for that the simulator does not have, in words."""
        honoured = inspect.signature(cls).parameters
        return [f"env.kwargs.{key}" for key in kwargs if key not in honoured]

    def info(self) -> EnvInfo:
        has_goals = hasattr(self, "compute_reward")
        return EnvInfo(
            self.observation_space, self.action_space, self.max_steps, has_goals=has_goals
        )

    def offer_view(self, view: View) -> None:  # noqa: B027
        """Draw frames at the policy's resolution from now on, if that is possible."""

    def reset(self, seeds: np.ndarray) -> Batch:
        self.steps = 0
        self.began = np.zeros(len(seeds), dtype=np.int64)  # the step at which each lane did
        self._oldest_began = 0
        return self.start(seeds)

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        fresh = copy.copy(self)
        observations = fresh.reset(seeds)
        self.adopt(lanes, fresh)
        self.set_clocks(lanes, 0)
        return observations

    def adopt(self, lanes: np.ndarray, fresh: Self) -> None:
        """Put the episodes of a simulator that was just reset into these lanes."""
        for name in self.lane_arrays:
            getattr(self, name)[lanes] = getattr(fresh, name)

    def snapshot(self) -> Snapshot:
        """Return a copy of the state of every lane, as arrays that share no memory with it."""
        return {"steps": np.array(self.steps), "began": self.began.copy(), **self.save_lanes()}

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot, in place of a `reset`. The snapshot is left as it is."""
        self.steps = int(snapshot["steps"])
        self.began = snapshot["began"].copy()
        self._oldest_began = int(self.began.min())
        self.load_lanes(snapshot)

    def save_lanes(self) -> Snapshot:
        """Return copies of what `start` makes and `advance` changes."""
        return {name: getattr(self, name).copy() for name in self.lane_arrays}

    def load_lanes(self, snapshot: Snapshot) -> None:
        """Take copies of what `save_lanes` gave."""
        for name in self.lane_arrays:
            setattr(self, name, snapshot[name].copy())

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        self.steps += 1
        return self.advance(actions, lanes)

    def clocks(self, lanes: np.ndarray) -> np.ndarray:
        """How many steps each lane's episode has taken."""
        clocks: np.ndarray = self.steps - self.began[lanes]
        return clocks

    def set_clocks(self, lanes: np.ndarray, steps: np.ndarray | int) -> None:
        """Let these lanes' episodes count as having taken so many steps."""
        self.began[lanes] = self.steps - steps
        self._oldest_began = int(self.began.min())

    def out_of_time(self, lanes: np.ndarray) -> np.ndarray:
        if self.steps - self._oldest_began < self.max_steps:
            return np.zeros(len(lanes), dtype=bool)
        return self.clocks(lanes) >= self.max_steps

    def close(self) -> None:  # noqa: B027
        pass


def draw_per_lane(seeds: np.ndarray, draw: Callable[[np.random.Generator], Any]) -> np.ndarray:
    """One draw for each lane, from the generator that Gymnasium's `reset(seed=)` would make."""
    distinct, index = np.unique(seeds, return_inverse=True)
    return np.array([draw(rng) for rng in default_rngs(distinct)])[index]


def as_bytes(records: np.ndarray) -> np.ndarray:
    """View records as rows of bytes, which NumPy copies far faster than nested fields."""
    return records.reshape(-1).view(np.uint8).reshape(-1, records.itemsize)


def as_records(rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """View rows of bytes as one record each."""
    return rows.view(dtype)[:, 0]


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
