"""Scoring a stored policy, from its path and the changes that the user gives."""

import contextlib
import os
from typing import Any

from rlbench.config import stored
from rlbench.launchers.factory import open_launcher
from rlbench.policies import storage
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
    modules = references.in_policies(policy.spec)
    with lookup.inside(launch_folder), machine.one_thread():
        env, launching = stored.for_evaluation(folder, texts)
        with (
            shipping.to_workers(env, modules, needed=launching.name != "local"),
            contextlib.closing(open_launcher(launching, launch_folder)) as launcher,
        ):
            return evaluate(policy, env, launcher, episodes, files, own.get("max_steps"))
