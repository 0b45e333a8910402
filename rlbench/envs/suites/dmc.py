"""The DeepMind Control Suite (Tassa et al. 2018), as EnvPool implements it.

A task is named as in its papers, such as `cheetah-run`. Its observations form one vector.
"""

import functools
import re
import tempfile
from pathlib import Path
from typing import Any

import envpool
import numpy as np
from gymnasium.spaces import Box, flatdim

from rlbench.envs.backends import sources
from rlbench.envs.backends.envpool import EnvPoolBatch
from rlbench.envs.batch import Batch, EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, suggest

# The longer of two names that begin alike comes first.
DOMAINS = (
    *("Acrobot", "BallInCup", "Cartpole", "Cheetah", "Dog", "Finger", "Fish", "Hopper"),
    *("HumanoidCMU", "Humanoid", "Lqr", "Manipulator", "Pendulum", "PointMass", "Quadruped"),
    *("Reacher", "Stacker", "Swimmer", "Walker"),
)

MODELS = "mujoco/assets_dmc"  # in EnvPool's folder of assets


class ControlSuiteBatch(EnvPoolBatch):
    """The task that `env.kwargs.task` names."""

    def __init__(self, settings: EnvSettings, kwargs: dict[str, Any]) -> None:
        self.options = sources.call(_pool_options, kwargs)
        if settings.max_steps:
            self.options["max_episode_steps"] = settings.max_steps
        self.pool: Any = None

    def info(self) -> EnvInfo:
        spec = envpool.make_spec(self.options["task_id"])
        space = Box(-np.inf, np.inf, (flatdim(spec.gymnasium_observation_space),), np.float64)
        limit = self.options.get("max_episode_steps", spec.config.max_episode_steps)
        return EnvInfo(space, spec.gymnasium_action_space, limit)

    def reset(self, seeds: np.ndarray) -> Batch:
        with tempfile.TemporaryDirectory(prefix="rlbench-") as folder:
            _mirror_with_tiny_textures(self.options["task_id"], Path(folder))
            self.options["base_path"] = folder
            return super().reset(seeds)

    def observed(self, parts: Any) -> Batch:
        if not isinstance(parts, dict):
            return parts.reshape(len(parts), -1).astype(np.float64)
        columns = [parts[name].reshape(len(parts[name]), -1) for name in sorted(parts)]
        return np.concatenate(columns, axis=1, dtype=np.float64)


def _mirror_with_tiny_textures(task_id: str, folder: Path) -> None:
    """Fill a folder with EnvPool's models, but with a sky and a floor of a few pixels.

    MuJoCo paints both for each lane that it builds. At their full size that takes five times as
    long as an episode, and nothing here looks at them.
    """
    original = Path(envpool.make_spec(task_id).config.base_path) / MODELS
    common = folder / MODELS / "common"
    common.mkdir(parents=True)
    for path in original.iterdir():
        if path.name != common.name:
            (folder / MODELS / path.name).symlink_to(path)
    for path in (original / common.name).iterdir():
        text = re.sub(r'\b(width|height)="\d+"', r'\1="4"', path.read_text())
        (common / path.name).write_text(text)


def _pool_options(task: str) -> dict[str, Any]:
    ids = {_letters(name): task_id for name, task_id in _tasks().items()}
    if _letters(str(task)) not in ids:
        raise InputError(
            f"env.kwargs.task: the suite has no '{task}'. {suggest(str(task), _tasks())}"
        )
    return {"task_id": ids[_letters(task)]}


@functools.cache
def _tasks() -> dict[str, str]:
    """Return EnvPool's id of each task, by its usual name."""
    pattern = re.compile(rf"({'|'.join(DOMAINS)})([A-Z]\w*)-v1")
    found = filter(None, map(pattern.fullmatch, envpool.list_all_envs()))
    return {f"{_snake_case(match[1])}-{_snake_case(match[2])}": match[0] for match in found}


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _letters(name: str) -> str:
    """Return a name without what its spellings differ in."""
    return re.sub(r"[\W_]", "", name).lower()
