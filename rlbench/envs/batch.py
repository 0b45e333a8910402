"""The BatchEnv seam: many episodes, one per lane, stepped together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium import Space

# Arrays with a leading row axis, nested like the space: a dict for Dict, a tuple for Tuple.
Batch = Any


class Step(NamedTuple):
    """One row for each lane that was stepped. A NaN reward marks a lane gone non-finite."""

    observations: Batch
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray | None = None
    agent_rewards: np.ndarray | None = None  # (rows, agents); `rewards` is then the team's
    extras: dict[str, np.ndarray] | None = None  # whatever else the task reports of each row
    counts: dict[str, np.ndarray] | None = (
        None  # summed over an episode, and reported with its score
    )


class BatchEnv(Protocol):
    """Many episodes side by side. A lane holds one at a time, and has its own clock.

    One that masks a single agent's choices keeps them in `allowed`, a (lanes, choices) array.
    """

    def reset(self, seeds: np.ndarray) -> Batch:
        """Start one lane per seed."""

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        """Begin new episodes in some lanes of the last step, and return their observations."""

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        """Advance the listed lanes, in ascending order. A lane once left out stays out."""

    def close(self) -> None: ...


class View(NamedTuple):
    """The square frames that a policy reduces images to. A simulator may draw these directly."""

    size: int
    grey: bool
    every: int = 1  # it looks at the first frame and each such one after; the rest may be anything


class EnvFactory(NamedTuple):
    """All that a rollout knows of an environment. It travels to workers, so it must pickle."""

    build: Callable[[View | None], BatchEnv]
    max_lanes: int | None = None  # that may be alive at once


@dataclass(frozen=True)
class EnvInfo:
    """What algorithms and models know about an environment."""

    observation_space: Space[Any]
    action_space: Space[Any]
    max_steps: int | None
    agents: tuple[str, ...] = ()  # if there are several, both spaces are Dicts by agent
    has_goals: bool = False
    fault: str | None = None  # why no new run should train on it
