"""The figures of a test: over all episodes, on each task, and on the tasks of `eval.tasks`."""

import dataclasses
import math
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import describe_env, resolve_backend
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout import adaptation
from rlbench.rollout.episodes import summarise
from rlbench.rollout.evaluate import RolloutWorkers
from rlbench.usercode.arguments import untagged

Figures = dict[str, Any]


class Exam:
    """One policy on the tasks of one environment, which its seeds take in turn."""

    def __init__(
        self,
        launcher: Launcher,
        env: EnvSettings,
        info: EnvInfo,
        policy: PolicyData,
        seeds: np.ndarray,
    ) -> None:
        self.env = env
        self.info = info
        self.policy = policy
        self.seeds = seeds
        self.workers = RolloutWorkers.of(launcher, env, info)

    def on_unseen(self, tasks: list[dict[str, Any]]) -> "Exam | None":
        """Return the exam on `eval.tasks`, in which each gets as many episodes, if any is new."""
        if not (unseen := describe_unseen(self.env, self.info, tasks)):
            return None
        env, info = unseen
        episodes = math.ceil(len(self.seeds) / len(env.tasks)) * len(env.tasks)
        return Exam(self.workers.launcher, env, info, self.policy, seeding.test_seeds(episodes))

    def launcher_tasks(self) -> int:
        """Return how many tasks the launcher will be given."""
        scoring = len(self.workers.cut(len(self.seeds)))
        if not (rule := adaptation.Adaptation.of(self.policy)):
            return scoring
        trials = np.unique(rule.trial_of(self.seeds, self.workers.tasks))
        return 2 * scoring + rule.steps * len(self.workers.cut(len(trials) * rule.population))

    def take(self, name: str, by_task: bool) -> Figures:
        """Play, and return the figures. A policy that adapts is also scored before it does."""
        episodes = adaptation.score(self.workers, name, self.policy, self.seeds)
        before = None
        if adaptation.Adaptation.of(self.policy):
            before = self.workers.score(f"{name} before adapting", self.policy, self.seeds)

        def figures_of(rows: np.ndarray) -> Figures:
            figures = summarise(episodes.take(rows), self.info.agents)
            if before is not None:
                figures["return_before"] = float(before.returns[rows].mean())
            return figures | {"episodes": len(rows)}

        figures = figures_of(np.arange(len(self.seeds)))
        if by_task:
            figures["tasks"] = [
                {"task": untagged(task), **figures_of(rows)}
                for number, task in enumerate(self.env.own_tasks)
                if len(rows := np.flatnonzero(self.seeds % self.workers.tasks == number))
            ]
        return figures


def take_exams(seen: Exam, unseen: Exam | None) -> Figures:
    """Return the figures on the environment's own tasks, and under `unseen` those on the others."""
    figures = seen.take("the test", by_task=bool(unseen) or seen.workers.tasks > 1)
    if unseen:
        figures["unseen"] = unseen.take("the test on eval.tasks", by_task=True)
    return figures


def describe_unseen(
    env: EnvSettings, info: EnvInfo, tasks: list[dict[str, Any]]
) -> tuple[EnvSettings, EnvInfo] | None:
    """Return the test's environment with those of `eval.tasks` that are new, or refuse them."""
    known = env.variants
    new = [task for task in tasks if env.kwargs | task not in known]
    if not new:
        return None
    unseen = dataclasses.replace(env, tasks=new)
    if env.backend != "native" and not env.is_own:  # The user's simulator need not know their keys.
        unseen = dataclasses.replace(unseen, native=None)
    try:
        found = describe_env(resolve_backend(unseen))
    except InputError as error:
        raise InputError(f"eval.tasks: {str(error).removeprefix('env.tasks: ')}") from None
    layout = spaces.layout(found.observation_space)
    if layout != spaces.layout(info.observation_space) or found.action_space != info.action_space:
        raise InputError("eval.tasks: every variant must have the same spaces as training's.")
    return unseen, dataclasses.replace(found, cutoff=info.cutoff)
