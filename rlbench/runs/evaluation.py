"""Scoring a saved policy again, and writing out what it does."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.algos.comm import demonstration
from rlbench.envs.factory import describe_env
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers.launcher import Launcher
from rlbench.media import traces, video
from rlbench.policies.policy import PolicyData
from rlbench.rollout.shaping import Shaping
from rlbench.runs import channel
from rlbench.runs.folder import RunFolder
from rlbench.runs.scoring import Exam, take_exams
from rlbench.system.plain import strict


class Recordings(NamedTuple):
    """The files to write beside the score, if any."""

    video: Path | None = None
    trace: Path | None = None
    demonstration: Path | None = None

    def checked(self, run: RunFolder) -> "Recordings":
        """Return these with absolute paths, or refuse one that cannot be written."""
        files = Recordings(*(path and _writable(path, run) for path in self))
        if files.video:
            video.check_path(files.video)
        return files


def evaluate(
    policy: PolicyData,
    env: EnvSettings,
    launcher: Launcher,
    episodes: int,
    files: Recordings,
    max_steps: int | None = None,
    tasks: Sequence[dict[str, Any]] = (),
) -> dict[str, Any]:
    """Return a policy's score on the test seeds. The messages of a team are examined too.

    `max_steps` bounds the episodes of a task with no limit, in place of the default. `tasks` are
    the unseen ones, as in `eval.tasks`.
    """
    if not isinstance(episodes, int | np.integer) or not 0 < episodes <= seeding.MAX_EPISODES:
        raise InputError(
            f"--episodes, episodes=: must be an integer from 1 to {seeding.MAX_EPISODES:,}; "
            f"got {episodes!r}."
        )
    info = describe_env(env)
    seeds = seeding.test_seeds(episodes)
    info = dataclasses.replace(info, cutoff=max_steps or info.cutoff)
    policy.check_fits(info, "env")
    seen = Exam(launcher, env, info, policy, seeds)
    unseen = seen.on_unseen(list(tasks))
    _record(policy, env, seeds, files, seen.workers.scoring)
    result = take_exams(seen, unseen)
    if channel.speaks(policy):
        result |= channel.examine(policy, seen.workers, info, seeds, result)
    scored = {"backend": env.backend, "seeds": "test"}
    if policy.can_sample:
        scored["actions"] = policy.spec["actions"]
    plain: dict[str, Any] = strict(result | scored)
    return plain


def _record(
    policy: PolicyData, env: EnvSettings, seeds: np.ndarray, files: Recordings, bound: Shaping
) -> None:
    if files.demonstration:
        demonstration.simulator_for(env, "--demonstration")
        traces.write_demonstration(env, policy, int(seeds[0]), files.demonstration)
    if files.video:
        video.film(env, policy, int(seeds[0]), files.video)
    if files.trace:
        traces.write_trace(env, policy, seeds, files.trace, bound)


def _writable(path: Path, run: RunFolder) -> Path:
    path = path.expanduser().resolve()
    own = (run.record_file, run.config_file, run.metrics_file, run.policy_file)
    if path in [file.resolve() for file in own]:
        raise InputError(f"{path}: is one of the run's own files. Choose another name.")
    existing = next(parent for parent in path.parents if parent.exists())
    if path.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{path}: cannot be written. Name a file in a folder of yours.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
