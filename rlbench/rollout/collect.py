"""Playing episodes to learn from: every step is kept."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory
from rlbench.policies.policy import Policy
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED, Shaping
from rlbench.rollout.steps import Steps


class Trajectory(NamedTuple):
    """One row per step, piece after piece. A piece is an episode, or its part in one round."""

    observations: Batch
    actions: Batch
    rewards: np.ndarray  # unshaped. With several agents, one column each
    next_observations: Batch
    terminated: np.ndarray
    success: np.ndarray
    extras: dict[str, Any]  # the policy's and the environment's
    steps_left: np.ndarray  # in the row's piece, the row included
    lane: np.ndarray  # The pieces of one episode have the same.
    age: np.ndarray  # how many steps the episode had taken before this one
    ended: np.ndarray  # whether the episode ended with this step, in any way

    def lengths(self) -> np.ndarray:
        """Return the number of steps in each piece."""
        return np.diff(np.flatnonzero(self.steps_left == 1), prepend=-1)

    def pieces(self) -> Iterator["Trajectory"]:
        ends = np.flatnonzero(self.steps_left == 1) + 1
        for first, end in itertools.pairwise([0, *ends]):
            yield self.take(slice(first, end))

    def take(self, rows: Any) -> "Trajectory":
        return Trajectory(*spaces.take(tuple(self), rows))


def collect(
    env: EnvFactory,
    policy: Policy,
    seeds: np.ndarray,
    shaping: Shaping = UNSHAPED,
    members: np.ndarray | None = None,
) -> tuple[Trajectory, Episodes]:
    """Play one episode per seed.

    A policy with a view may be shown no frame on some steps, so its observations are left empty.
    It can give its reduced frames among its extras.
    """
    record: list[Steps] = []
    episodes = play(env, policy, seeds, members, shaping, record=record)
    order = np.argsort(np.concatenate([steps.lanes for steps in record]), kind="stable")
    steps_left = episodes.lengths.cumsum().repeat(episodes.lengths) - np.arange(len(order))
    columns = spaces.take(spaces.concatenate([steps.columns for steps in record]), order)
    lane = np.arange(len(episodes.lengths)).repeat(episodes.lengths)
    age = episodes.lengths[lane] - steps_left
    counters = steps_left.astype(np.int32), lane, age, steps_left == 1
    return Trajectory._make([*columns, *counters]), episodes


def valid_steps(trajectory: Trajectory, episodes: Episodes) -> Trajectory:
    """Return the trajectory without the pieces that led to NaN or infinity.

    `episodes` are those that end in it, in the order in which they do.
    """
    valid = np.isfinite(episodes.returns)
    if valid.all():
        return trajectory
    kept = np.ones(len(trajectory.lengths()), bool)
    kept[trajectory.ended[trajectory.steps_left == 1]] = valid
    return trajectory.take(kept.repeat(trajectory.lengths()))
