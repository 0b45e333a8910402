"""Scoring policies and populations, with their episodes spread over a launcher's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from rlbench.envs.batch import EnvFactory, EnvInfo
from rlbench.envs.factory import env_factory, lanes_per_task
from rlbench.envs.settings import EnvSettings
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED, Shaping

Recipe = Callable[[], dict[str, np.ndarray]]


class Candidates(Protocol):
    """A population, in whatever form is cheapest to send."""

    def __len__(self) -> int: ...

    def recipe(self, members: np.ndarray) -> Recipe:
        """A picklable call that makes the policy arrays of these members."""


@dataclass(frozen=True)
class RolloutWorkers:
    """An environment on a launcher. The cut into tasks never depends on the worker count."""

    launcher: Launcher
    env: EnvFactory
    lanes_per_task: int
    shaping: Shaping = UNSHAPED  # of training episodes

    @classmethod
    def of(cls, launcher: Launcher, env: EnvSettings, info: EnvInfo) -> Self:
        shaping = Shaping.of(env.shaping, info.max_steps)
        return cls(launcher, env_factory(env), lanes_per_task(env, info), shaping)

    def score(self, name: str, policy: PolicyData, seeds: np.ndarray) -> Episodes:
        """One policy on every seed, unshaped."""
        shared = self.launcher.share((self.env, policy))
        calls = (
            (task_label(name, index, seeds[part]), (shared, None, seeds[part], None, UNSHAPED))
            for index, part in enumerate(self.cut(len(seeds)))
        )
        return Episodes.join(self.launcher.map(_play_task, calls))

    def score_population(
        self,
        name: str,
        base: PolicyData,
        candidates: Candidates,
        members: np.ndarray,
        seeds: np.ndarray,
    ) -> Episodes:
        """Each of `members` on every seed, shaped. Episodes come member after member."""
        shared = self.launcher.share((self.env, base))
        all_members, all_seeds = np.repeat(members, len(seeds)), np.tile(seeds, len(members))

        def call(index: int, part: slice) -> tuple[str, tuple[Any, ...]]:
            present, local = np.unique(all_members[part], return_inverse=True)
            arguments = (shared, candidates.recipe(present), all_seeds[part], local, self.shaping)
            return task_label(name, index, all_seeds[part]), arguments

        calls = (call(*numbered) for numbered in enumerate(self.cut(len(all_seeds))))
        return Episodes.join(self.launcher.map(_play_task, calls))

    def cut(self, episodes: int) -> list[slice]:
        lanes = self.lanes_per_task
        return [slice(start, start + lanes) for start in range(0, episodes, lanes)]


def task_label(name: str, index: int, seeds: np.ndarray) -> str:
    return f"Task {index} of {name} (episode seeds {seeds.min()} to {seeds.max()})"


def _play_task(
    shared: tuple[EnvFactory, PolicyData],
    recipe: Recipe | None,
    seeds: np.ndarray,
    members: np.ndarray | None,
    shaping: Shaping,
) -> Episodes:
    env, policy = shared
    return play(
        env, (policy.holding(**recipe()) if recipe else policy).build(), seeds, members, shaping
    )
