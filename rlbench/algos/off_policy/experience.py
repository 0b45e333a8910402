"""What an off-policy actor plays with, and the entries for the replay that it brings back."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from rlbench import seeding
from rlbench.envs.batch import EnvFactory
from rlbench.policies.policy import Policy
from rlbench.rollout.collect import Trajectory, collect, valid_steps
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.shaping import Shaping

Entries = dict[str, np.ndarray]  # rows for the replay, by column


class Experience(NamedTuple):
    """What one actor brings back."""

    steps: int  # that it took, valid or not
    entries: Entries | None = None  # None if no episode stayed finite
    summary: Any = None  # what the learner keeps of them beside the replay


class Actor(Protocol):
    """How one round is played. It travels to the workers."""

    @property
    def env(self) -> EnvFactory: ...

    @property
    def shaping(self) -> Shaping: ...

    def explorer(self, rng: np.random.Generator) -> Policy: ...

    def digest(self, trajectory: Trajectory) -> tuple[Entries, Any]:
        """The entries, and their summary."""


def gather(actor: Actor, seeds: np.ndarray, shaping: Shaping) -> tuple[Experience, Episodes]:
    """A task: play one whole episode for each seed."""
    explorer = actor.explorer(seeding.generator(int(seeds[0]), "explore"))
    trajectory, episodes = collect(actor.env, explorer, seeds, shaping)
    steps, valid = len(trajectory.steps_left), valid_steps(trajectory, episodes)
    if not len(valid.steps_left):
        return Experience(steps), episodes
    return Experience(steps, *actor.digest(valid)), episodes
