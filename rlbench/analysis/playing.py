"""The episodes that a report plays: a random policy's, and those of its videos.

They run in a process of their own, since an environment that cannot draw here may crash or hang,
and that must cost the report no more than a note.
"""

import contextlib
import dataclasses
import hashlib
import io
import re
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from rlbench import references, seeding, usercode
from rlbench.analysis.comparison import Anchor, Comparison, Group
from rlbench.analysis.runs import LoadedRun
from rlbench.envs import spaces
from rlbench.envs.factory import describe_env, env_factory, lanes_per_task, resolve_backend
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers import multiprocess, parcel
from rlbench.media import video
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED
from rlbench.runs import owner, shipping
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import to_config

TIMEOUT = 120  # seconds for one job, with room to compile a simulator
RANDOM_EPISODES, RANDOM_EPISODES_ON_PICTURES = 100, 10
SHORT = video.Clip(seconds=10, width=320, rate=25)
Job = Callable[..., Any]  # takes an environment's settings first


class Film(NamedTuple):
    """A group's video, or why it has none."""

    title: str
    caption: str
    path: Path | None


class _UnplayableError(Exception):
    """A run cannot be played here. The message says why, as a sentence."""


class Player:
    """Plays on the environments of stored runs, one job at a time."""

    def __init__(self) -> None:
        self._worker: Any = None
        self._folder = ""  # whose modules the worker may have imported
        self._fatal: dict[tuple[Job, str], str] = {}  # jobs that cost a worker, by environment

    def random_return(self, comparison: Comparison) -> Anchor:
        try:
            value, episodes = self._attempt(
                _play_at_random, comparison, comparison.scored[0].runs[0]
            )
        except _UnplayableError:
            return Anchor(comparison.floor, "worst first validation")
        return Anchor(value, f"random policy, {episodes} episodes")

    def film(self, comparison: Comparison, group: Group, folder: Path) -> Film:
        """Of the run with the median score. A video that `folder` already holds is kept."""
        run = sorted(group.scored, key=lambda run: run.score or 0)[(len(group.scored) - 1) // 2]
        title = f"{group.label} on {comparison.label}"
        try:
            policy = storage.read(run.path)
            digest = hashlib.sha256(run.variant.encode() + storage.encode(policy)).hexdigest()
            name = re.sub(
                r"[^\w.]+", "-", f"{comparison.names.name}-{group.names.name}", flags=re.A
            )
            path = folder / f"{name[:60].strip('.-')}-{digest[:8]}.mp4"
            if not path.exists():
                self._attempt(_film, comparison, run, policy, path.absolute())
        except (InputError, _UnplayableError) as error:
            return Film(title, f"No video. {error}", None)
        return Film(title, f"Seed {run.config['seed']}, test return {run.score:.4g}", path)

    def close(self) -> None:
        if self._worker:
            multiprocess.stop(self._worker, busy=True)
        self._worker, self._folder = None, ""

    def _attempt(self, job: Job, comparison: Comparison, run: LoadedRun, *arguments: Any) -> Any:
        key = job, comparison.label
        if key in self._fatal:
            raise _UnplayableError(self._fatal[key])
        policy = next((value for value in arguments if isinstance(value, PolicyData)), None)
        with _explained():
            stage = _stage(RunFolder(run.path), policy)
        if stage.folder and self._folder not in ("", stage.folder):
            self.close()  # since two projects may each have a module of one name
        self._worker = self._worker or multiprocess.start(1)
        self._folder = stage.folder or self._folder
        try:
            return self._worker.submit(_quietly, job, stage, *arguments).result(TIMEOUT)
        except TimeoutError:
            self._fatal[key] = f"Its environment took more than {TIMEOUT} seconds."
        except BrokenExecutor:
            self._fatal[key] = "Its environment crashed the process that played it."
        self.close()
        raise _UnplayableError(self._fatal[key])


class _Stage(NamedTuple):
    """What a worker needs to build a run's environment."""

    env: EnvSettings
    folder: str  # where its modules lie, or empty if it needs none
    code: parcel.Parcel | None  # what cannot be imported, such as a class from a notebook


def _stage(run: RunFolder, policy: PolicyData | None) -> _Stage:
    """Refuses code that the user has not vouched for."""
    env = pydantic.TypeAdapter(EnvSettings).validate_python(run.config()["env"])
    if env.backend == "envpool":  # this machine may lack it
        env = dataclasses.replace(env, backend="auto")
    modules = references.in_policies(policy and policy.spec)
    try:
        folder = owner.admit(run, modules | references.in_config({"env": to_config(env)}))
    except InputError:
        raise InputError(
            "The run is not known to be your own, and names code. If you trust it, add --trust."
        ) from None
    with usercode.inside(folder):
        return _Stage(env, folder, shipping.pack(env, next((m.target for m in modules), None)))


def _quietly(job: Job, stage: _Stage, *arguments: Any) -> Any:
    """The worker's side."""
    silence = io.StringIO()
    with _explained(), contextlib.redirect_stdout(silence), contextlib.redirect_stderr(silence):
        usercode.enter(stage.folder)
        if stage.code:
            parcel.unpack(stage.code)
        return job(resolve_backend(stage.env), *arguments)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Whatever goes wrong becomes a sentence, which, unlike some exceptions, can be pickled."""
    try:
        yield
    except InputError as error:
        raise _UnplayableError(str(error).removeprefix("--video: ")) from None
    except (Exception, SystemExit) as error:
        raise _UnplayableError(f"Playing it failed with {error!r:.200}.") from None


def _film(env: EnvSettings, policy: PolicyData, path: Path) -> None:
    partial = path.with_name(f".{path.name}")
    try:
        video.film(env, policy, int(seeding.test_seeds(1)[0]), partial, SHORT)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _play_at_random(env: EnvSettings) -> tuple[float, int]:
    """The mean return, and of how many episodes."""
    info = describe_env(env)
    slow = spaces.is_picture(info.observation_space)
    seeds = seeding.test_seeds(RANDOM_EPISODES_ON_PICTURES if slow else RANDOM_EPISODES)
    factory = env_factory(env)._replace(max_lanes=env.max_instances or lanes_per_task(env, info))
    mean = float(
        play(
            factory, RandomPolicy(info), seeds, shaping=UNSHAPED.bounded(info.episode_bound)
        ).returns.mean()
    )
    if not np.isfinite(mean):
        raise InputError("A random policy has no finite return.")
    return mean, len(seeds)
