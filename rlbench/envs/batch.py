"""The BatchEnv seam: many episodes, one per lane, stepped together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from gymnasium import Space

# Arrays with a leading row axis, nested like the space: a dict for Dict, a tuple for Tuple.
Batch = Any

# How the episodes that are open in a batch can be carried to another process:
#   arrays  `snapshot()` holds them, and a newly built batch can `restore` it
#   replay  any lanes can be stepped at any time, so an episode's seed and actions bring it back
#   none    they cannot
Continuity = Literal["arrays", "replay", "none"]

Snapshot = dict[str, np.ndarray]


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
    # Rows that are no transition, since their lane waits for the episode that `restart` asked for.
    # The observation of a lane's last idle row is that episode's first.
    idle: np.ndarray | None = None
    info: dict[str, np.ndarray] | None = None  # the numbers of its `info`; NaN where a row has none


class BatchEnv(Protocol):
    """Many episodes side by side. A lane holds one at a time, and has its own clock.

    One that masks a single agent's choices keeps them in `allowed`, a (lanes, choices) array.
    """

    @property
    def continuity(self) -> Continuity:
        """How its open episodes can be carried to another process."""

    def reset(self, seeds: np.ndarray) -> Batch:
        """Start one lane per seed."""

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        """Begin new episodes in some lanes of the last step, and return their observations."""

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        """Advance the listed lanes, in ascending order.

        A lane that is left out stays out until the next `reset`, unless `continuity` is "replay".
        """

    def close(self) -> None: ...


class SavableBatchEnv(BatchEnv, Protocol):
    """A batch whose `continuity` is "arrays"."""

    def snapshot(self) -> Snapshot:
        """Return a copy of the state of every lane, as arrays that share no memory with it."""

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot, in place of a `reset`. The snapshot is left as it is."""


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
    max_steps: int | None  # None where no limit is known: episodes may then go on for ever
    agents: tuple[str, ...] = ()  # if there are several, both spaces are Dicts by agent
    has_goals: bool = False
    fault: str | None = None  # why no new run should train on it
    fixed_lanes: int | None = None  # of a VectorEnv that always has so many
    batch_lanes: int | None = None  # how many lanes suit one batch, where the environment says
    cutoff: int = 10_000  # `eval.max_steps`, which a run sets

    @property
    def episode_bound(self) -> int:
        """The most steps of an episode that is played whole, as in validation and evolution."""
        return self.max_steps or self.cutoff
