"""The episodes that a report plays: a random policy's, and those of its videos.

They run in a process of their own, since an environment that cannot draw here may crash or hang,
and that must cost the report no more than a note.
"""

import contextlib
import dataclasses
import hashlib
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from rlbench import seeding
from rlbench.analysis.comparison import Anchor, Comparison
from rlbench.analysis.groups import Group
from rlbench.analysis.numbers import show
from rlbench.analysis.runs import LoadedRun
from rlbench.envs import spaces
from rlbench.envs.factory import describe_env, env_factory, lanes_per_task, resolve_backend
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers import multiprocess
from rlbench.loggers.publishing import publishable
from rlbench.media import video
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED
from rlbench.runs import fingerprint, owner, shipping
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import to_config
from rlbench.usercode import lookup, parcel, references
from rlbench.usercode.arguments import without_variables

TIMEOUT = 120  # seconds for one job, with room to compile a simulator
RANDOM_EPISODES = 100
RANDOM_EPISODES_ON_PICTURES = 10
SHORT = video.Clip(seconds=10, width=320, rate=25)
Job = Callable[..., Any]  # takes an environment's settings first


class Film(NamedTuple):
    """A run's video, or why it has none."""

    run: Path | None
    caption: str
    file: str = ""  # below the report's folder
    content: bytes = b""  # an MP4, or empty if there is no video
    title: str = ""  # of the group that it stands for


class Films(NamedTuple):
    """The videos of a report."""

    of_groups: list[Film]  # for its first page
    all: list[Film]  # for the pages of runs


class _UnplayableError(Exception):
    """A run cannot be played here. The message says why, as a sentence."""


class Player:
    """Plays on the environments of stored runs, one job at a time."""

    def __init__(self) -> None:
        self._worker: Any = None
        self._folder = ""  # whose modules the worker may have imported
        self._fatal: dict[tuple[Job, str], str] = {}  # jobs that cost a worker, by environment

    def random_return(self, comparison: Comparison) -> Anchor:
        """Return what a random policy earns, or the worst first validation if it cannot play."""
        run = comparison.scored[0].runs[0]
        try:
            value, episodes = self._attempt(_play_at_random, comparison, run)
        except _UnplayableError:
            return Anchor(comparison.floor, "worst first validation")
        return Anchor(value, f"random policy, {episodes} episodes")

    def film_all(self, comparisons: list[Comparison], most: int, folder: Path) -> Films:
        """Film the run with each group's median score and then others, up to `most` in all."""
        scored = [(each, group) for each in comparisons for group in each.scored]
        of_groups = [self._film_median(each, group, folder) for each, group in scored[:most]]
        done = {film.run for film in of_groups}
        others = [(each, run) for each in comparisons for run in each.runs if run.path not in done]
        others.sort(key=lambda pair: pair[1].score is not None)  # No group's video shows these.
        of_others = [self._film(each, run, folder) for each, run in others[: most - len(of_groups)]]
        return Films(of_groups, of_groups + of_others)

    def close(self) -> None:
        """End the process that plays, if there is one."""
        if self._worker:
            multiprocess.stop(self._worker, busy=True)
        self._worker = None
        self._folder = ""

    def _film_median(self, comparison: Comparison, group: Group, folder: Path) -> Film:
        ranked = sorted(group.counted, key=lambda run: run.rank)
        run = ranked[(len(ranked) - 1) // 2]
        title = f"{group.label} on {comparison.label}"
        if run.score is None:
            return Film(None, "No video. The median run failed.", title=title)
        return self._film(comparison, run, folder)._replace(title=title)

    def _film(self, comparison: Comparison, run: LoadedRun, folder: Path) -> Film:
        """Film a run's policy, unless the report's folder has that video."""
        if run.score is None:  # Its test stays unseen.
            episode = int(seeding.validation_seeds(run.config["seed"], 1)[0])
            caption = "The best policy so far, on its first validation episode"
            if not RunFolder(run.path).policy_file.exists():
                return Film(run.path, "No video. The run has not validated a policy.")
        else:
            episode = int(seeding.test_seeds(1)[0])
            caption = f"Seed {run.config['seed']}, test return {show(run.score, comparison.spread)}"
        try:
            policy = storage.read(run.path)
            file = _video_file(f"{comparison.names.name}-{run.algorithm}", run, policy, episode)
            if (folder / file).exists():
                content = (folder / file).read_bytes()
            else:
                content = self._attempt(_record, comparison, run, policy, episode)
        except (InputError, _UnplayableError) as error:
            return Film(run.path, f"No video. {publishable(str(error))}")
        return Film(run.path, caption, file, content)

    def _attempt(self, job: Job, comparison: Comparison, run: LoadedRun, *arguments: Any) -> Any:
        key = job, comparison.label
        if key in self._fatal:
            raise _UnplayableError(self._fatal[key])
        policy = next((value for value in arguments if isinstance(value, PolicyData)), None)
        with _explained():
            stage = _stage(run, policy)
        if stage.folder and self._folder not in ("", stage.folder):
            self.close()  # since two projects may each have a module of one name
        self._worker = self._worker or multiprocess.start()
        self._folder = stage.folder or self._folder
        try:
            return self._worker.submit(_quietly, job, stage, *arguments).result(TIMEOUT)
        except TimeoutError:
            self._fatal[key] = f"Its environment took more than {TIMEOUT} seconds."
        except BrokenExecutor:
            self._fatal[key] = "Its environment crashed the process that played it."
        self.close()
        raise _UnplayableError(self._fatal[key])


def _video_file(title: str, run: LoadedRun, policy: PolicyData, episode: int) -> str:
    """Return a file name that changes whenever the video would."""
    digest = hashlib.sha256(
        f"{run.variant} {episode}".encode() + storage.encode(policy)
    ).hexdigest()
    name = re.sub(r"[^\w.]+", "-", title, flags=re.ASCII)[:60].strip(".-")
    return f"videos/{name}-{digest[:8]}.mp4"


class _Stage(NamedTuple):
    """What a worker needs to build a run's environment."""

    env: EnvSettings
    folder: str  # where its modules lie, or empty if it needs none
    code: parcel.Parcel | None  # what cannot be imported, such as a class from a notebook


def _stage(run: LoadedRun, policy: PolicyData | None) -> _Stage:
    """Return what a worker needs, or refuse code that the user has not vouched for."""
    stored = RunFolder(run.path)
    env = pydantic.TypeAdapter(EnvSettings).validate_python(stored.config()["env"])
    if env.backend == "envpool":  # this machine may lack it
        env = dataclasses.replace(env, backend="auto")
    modules = references.in_policies(policy and policy.spec)
    try:
        folder = owner.admit(stored, modules | references.in_config({"env": to_config(env)}))
    except references.UntrustedError:
        raise InputError(
            "The run is not known to be your own, and names code. If you trust it, add --trust."
        ) from None
    with lookup.inside(folder):
        _refuse_an_edited_environment(run, env)
        return _Stage(env, folder, shipping.pack(env, modules))


def _refuse_an_edited_environment(run: LoadedRun, env: EnvSettings) -> None:
    """Refuse to play on another task than the one that the run was scored on."""
    now = fingerprint.of_environment(env)
    edited = [part for part, digest in run.env_code.items() if now.get(part, digest) != digest]
    if edited:
        raise InputError(f"Its environment has been edited since the run: {', '.join(edited)}.")


def _quietly(job: Job, stage: _Stage, *arguments: Any) -> Any:
    """Carry out a job on the worker, and keep what it prints off the terminal."""
    silence = io.StringIO()
    with _explained(), contextlib.redirect_stdout(silence), contextlib.redirect_stderr(silence):
        lookup.enter(stage.folder)
        if stage.code:
            parcel.unpack(stage.code)
        return job(resolve_backend(stage.env), *arguments)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Whatever goes wrong becomes a sentence, which, unlike some exceptions, can be pickled."""
    try:
        yield
    except InputError as error:
        raise _UnplayableError(without_variables(str(error)).removeprefix("--video: ")) from None
    except (Exception, SystemExit) as error:
        cause = without_variables(repr(error))
        raise _UnplayableError(f"Playing it failed with {cause:.200}.") from None


def _record(env: EnvSettings, policy: PolicyData, episode: int) -> bytes:
    """Return the start of the episode with this seed as an MP4."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        video.film(env, policy, episode, path, SHORT)
        return path.read_bytes()


def _play_at_random(env: EnvSettings) -> tuple[float, int]:
    """Return a random policy's mean return, and of how many episodes it is the mean."""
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
