"""Scoring policies and populations, with their episodes spread over a launcher's tasks."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import EnvFactory, EnvInfo
from rlbench.envs.descriptors import Behaviour
from rlbench.envs.factory import env_factory, lanes_per_task
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout import living
from rlbench.rollout.collect import collect
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED, Shaping

Recipe = Callable[[], dict[str, np.ndarray]]


class Candidates(Protocol):
    """A population, in whatever form is cheapest to send."""

    def __len__(self) -> int: ...

    def recipe(self, members: np.ndarray) -> Recipe:
        """A picklable call that makes the policy arrays of these members."""


class Rows:
    """Candidates as a matrix of parameters."""

    def __init__(self, parameters: np.ndarray) -> None:
        self.parameters = np.asarray(parameters, dtype=np.float32)

    def __len__(self) -> int:
        return len(self.parameters)

    def recipe(self, members: np.ndarray) -> Recipe:
        return functools.partial(dict, parameters=self.parameters[members])


class Pairing(NamedTuple):
    """The member and the seed of each episode."""

    members: np.ndarray
    seeds: np.ndarray

    @classmethod
    def all_of(cls, members: np.ndarray, seeds: np.ndarray) -> Self:
        """Pair each member with every seed, member after member."""
        return cls(np.repeat(members, len(seeds)), np.tile(seeds, len(members)))


@dataclass(frozen=True)
class RolloutWorkers:
    """An environment on a launcher. The cut into tasks never depends on the worker count."""

    launcher: Launcher
    env: EnvFactory
    lanes_per_task: int
    shaping: Shaping = UNSHAPED  # of training episodes
    scoring: Shaping = UNSHAPED  # It only bounds the episodes of a task with no limit.
    tasks: int = 1  # variants of the environment, which consecutive seeds take in turn

    @classmethod
    def of(cls, launcher: Launcher, env: EnvSettings, info: EnvInfo) -> Self:
        shaping, scoring = Shaping.of(env.shaping, info.max_steps), UNSHAPED
        if info.max_steps is None:
            shaping, scoring = shaping.bounded(info.cutoff), scoring.bounded(info.cutoff)
        lanes = lanes_per_task(env, info)
        return cls(launcher, env_factory(env), lanes, shaping, scoring, len(env.variants))

    @functools.cached_property
    def _shared_env(self) -> Any:
        return self.launcher.share(self.env)

    def score(self, name: str, policy: PolicyData, seeds: np.ndarray) -> Episodes:
        """One policy on every seed, unshaped."""
        shared = self._shared_env, self.launcher.share(policy)
        calls = (
            (task_label(name, index, seeds[part]), (shared, None, seeds[part], None, self.scoring))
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
        pairing = Pairing.all_of(members, seeds)
        return self.score_pairs(name, base, candidates, pairing, self.shaping)

    def score_pairs(
        self,
        name: str,
        base: PolicyData,
        candidates: Candidates,
        pairing: Pairing,
        shaping: Shaping,
    ) -> Episodes:
        """Play one episode for each pair of a member and a seed, in their order."""
        calls = self._calls(name, base, candidates, pairing, shaping)
        return Episodes.join(self.launcher.map(_play_task, calls))

    def describe_population(
        self,
        behaviour: Behaviour,
        name: str,
        base: PolicyData,
        candidates: Candidates,
        members: np.ndarray,
        seeds: np.ndarray,
    ) -> tuple[Episodes, np.ndarray]:
        """As `score_population`, with each episode's descriptors: NaN where its return is."""
        plain = self._calls(name, base, candidates, Pairing.all_of(members, seeds), self.shaping)
        calls = ((label, (behaviour, *arguments)) for label, arguments in plain)
        episodes, rows = zip(*self.launcher.map(_describe_task, calls), strict=True)
        played, vectors = Episodes.join(episodes), [row for part in rows for row in part]
        if len(sizes := sorted({len(vector) for vector in vectors})) > 1:
            raise InputError(f"env.descriptors: must always return as many numbers; got {sizes}.")
        return played, np.where(np.isfinite(played.returns)[:, None], vectors, np.nan)

    def cut(self, episodes: int) -> list[slice]:
        lanes = self.lanes_per_task
        return [slice(start, start + lanes) for start in range(0, episodes, lanes)]

    def _calls(
        self,
        name: str,
        base: PolicyData,
        candidates: Candidates,
        pairing: Pairing,
        shaping: Shaping,
    ) -> Iterator[tuple[str, tuple[Any, ...]]]:
        shared = self._shared_env, self.launcher.share(base)
        all_members, all_seeds = pairing

        def call(index: int, part: slice) -> tuple[str, tuple[Any, ...]]:
            present, local = np.unique(all_members[part], return_inverse=True)
            arguments = (shared, candidates.recipe(present), all_seeds[part], local, shaping)
            return task_label(name, index, all_seeds[part]), arguments

        return (call(*numbered) for numbered in enumerate(self.cut(len(all_seeds))))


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
    living.make_room(env)
    return play(
        env, (policy.holding(**recipe()) if recipe else policy).build(), seeds, members, shaping
    )


def _describe_task(
    behaviour: Behaviour,
    shared: tuple[EnvFactory, PolicyData],
    recipe: Recipe,
    seeds: np.ndarray,
    members: np.ndarray,
    shaping: Shaping,
) -> tuple[Episodes, list[list[float]]]:
    (env, policy), read, rows = shared, behaviour.reader(), []
    steps, episodes = collect(env, policy.holding(**recipe()).build(), seeds, shaping, members)
    ends = episodes.lengths.cumsum().tolist()
    for first, end in zip([0, *ends], ends, strict=False):
        own = slice(first, end)
        last = spaces.take(steps.next_observations, slice(end - 1, end))
        seen = spaces.concatenate([spaces.take(steps.observations, own), last])
        rows.append(read(seen, spaces.take(steps.actions, own), steps.rewards[own]).tolist())
    return episodes, rows
