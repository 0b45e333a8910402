"""Spreading episodes over a launcher's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import lanes_per_task
from rlbench.envs.settings import EnvSettings
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout.play import UNSHAPED, Episodes, Rules, play

Recipe = Callable[[], dict[str, np.ndarray]]


class Candidates(Protocol):
    """A population, in whatever form is cheapest to send."""

    def __len__(self) -> int: ...

    def recipe(self, members: np.ndarray) -> Recipe:
        """A picklable call that makes the policy arrays of these members."""


@dataclass(frozen=True)
class Arena:
    """An environment on a launcher. The cut into tasks never depends on the worker count."""

    launcher: Launcher
    env: EnvSettings
    info: EnvInfo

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
        rules = Rules.of(self.env.shaping, self.info.max_steps)
        all_members, all_seeds = np.repeat(members, len(seeds)), np.tile(seeds, len(members))

        def call(index: int, part: slice) -> tuple[str, tuple[Any, ...]]:
            present, local = np.unique(all_members[part], return_inverse=True)
            arguments = (shared, candidates.recipe(present), all_seeds[part], local, rules)
            return task_label(name, index, all_seeds[part]), arguments

        calls = (call(*numbered) for numbered in enumerate(self.cut(len(all_seeds))))
        return Episodes.join(self.launcher.map(_play_task, calls))

    def cut(self, episodes: int) -> list[slice]:
        lanes = lanes_per_task(self.env, self.info)
        return [slice(start, start + lanes) for start in range(0, episodes, lanes)]


def task_label(name: str, index: int, seeds: np.ndarray) -> str:
    return f"Task {index} of {name} (episode seeds {seeds.min()} to {seeds.max()})"


def _play_task(
    shared: tuple[EnvSettings, PolicyData],
    recipe: Recipe | None,
    seeds: np.ndarray,
    members: np.ndarray | None,
    rules: Rules,
) -> Episodes:
    env, policy = shared
    return play(
        env, (policy.holding(**recipe()) if recipe else policy).build(), seeds, members, rules
    )


def summarise(episodes: Episodes, agents: tuple[str, ...] = ()) -> dict[str, Any]:
    """The figures of a validation or a test. One invalid episode leaves the mean undefined."""
    summary: dict[str, Any] = {
        "return_mean": float(episodes.returns.mean()),
        "return_std": float(episodes.returns.std()),
    }
    for agent, returns in zip(agents, episodes.agent_returns.T, strict=False):
        summary[f"return_mean/{agent}"] = float(returns.mean())
    return summary | _rates(episodes)


def training_metrics(episodes: Episodes) -> dict[str, Any]:
    """What every algorithm reports of its training episodes."""
    valid = episodes.returns[np.isfinite(episodes.returns)]
    valid = valid if len(valid) else np.array([np.nan])
    figures = {"return_min": valid.min(), "return_mean": valid.mean(), "return_max": valid.max()}
    metrics = {f"train/{name}": value for name, value in (figures | _rates(episodes)).items()}
    return {"steps": int(episodes.lengths.sum()), **metrics}


def _rates(episodes: Episodes) -> dict[str, Any]:
    rates: dict[str, Any] = {}
    if not np.isnan(episodes.success).all():
        rates["success_rate"] = float(np.nan_to_num(episodes.success).mean())
    if invalid := int(np.isnan(episodes.returns).sum()):
        rates["invalid_episodes"] = invalid
    return rates
