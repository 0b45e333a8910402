"""Scoring a stored or a scripted policy, with the settings that the user gives."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from rlbench.config import stored
from rlbench.envs.factory import describe_env
from rlbench.envs.settings import EnvSettings
from rlbench.launchers.factory import open_launcher
from rlbench.launchers.launcher import Launcher
from rlbench.launchers.settings import LauncherSettings
from rlbench.policies import scripted, storage
from rlbench.policies.policy import PolicyData
from rlbench.runs import shipping
from rlbench.runs.evaluation import Recordings, evaluate
from rlbench.runs.folder import run_around
from rlbench.system import machine
from rlbench.usercode import lookup, references

DEFAULT_EPISODES = 100


def evaluate_stored(
    path: str | os.PathLike[str], texts: list[str], episodes: int | None, outputs: Recordings
) -> dict[str, Any]:
    """Score the policy of a run folder or a file, by default over as many episodes as its test."""
    policy = storage.read(os.fspath(path))
    folder = run_around(path)
    launch_folder = stored.admit_for_evaluation(folder, policy, texts)
    own = folder.config()["eval"] if folder.exists() else {}
    if episodes is None:
        episodes = own.get("episodes", DEFAULT_EPISODES)
    files = outputs.checked(folder)
    with lookup.inside(launch_folder), machine.one_thread():
        run = folder if folder.exists() else None
        env, launching = stored.for_evaluation(run, texts)
        tasks = stored.unseen_tasks(run, texts)
        with _launcher_for(policy, env, tasks, launching, launch_folder) as launcher:
            return evaluate(policy, env, launcher, episodes, files, own.get("max_steps"), tasks)


def evaluate_scripted(path: str, texts: list[str], episodes: int | None) -> dict[str, Any]:
    """Score the function or class at an import path, on the environment that `texts` choose."""
    episodes = DEFAULT_EPISODES if episodes is None else episodes
    with machine.one_thread():
        env, launching = stored.for_evaluation(None, texts)
        policy = scripted.describe(path, env, describe_env(env))
        tasks = stored.unseen_tasks(None, texts)
        with _launcher_for(policy, env, tasks, launching, os.getcwd()) as launcher:
            return evaluate(policy, env, launcher, episodes, Recordings(), tasks=tasks)


@contextlib.contextmanager
def _launcher_for(
    policy: PolicyData,
    env: EnvSettings,
    tasks: list[dict[str, Any]],
    settings: LauncherSettings,
    launch_folder: str,
) -> Iterator[Launcher]:
    """Open a launcher whose workers have the code of a policy and of its environment."""
    named = references.in_policies(policy.spec) | references.in_config({"eval": {"tasks": tasks}})
    with (
        shipping.to_workers(env, named, needed=settings.name != "local"),
        contextlib.closing(open_launcher(settings, launch_folder)) as launcher,
    ):
        yield launcher
