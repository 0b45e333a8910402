"""Habits of an environment that only playing it reveals.

A few episodes of random actions are played before training. The search for habits that would spoil
a run in silence takes about a second at most.
"""

import contextlib
import dataclasses
import itertools
import math
import os
import time
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from rlbench import registry, seeding
from rlbench.envs import spaces
from rlbench.envs.backends.spares import Spares
from rlbench.envs.batch import Batch, BatchEnv, EnvInfo
from rlbench.envs.factory import build_env
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.policies.uniform import RandomPolicy
from rlbench.usercode import objects

SECONDS = 0.5  # for one episode, and again for all its repetitions
MOST_STEPS = 5000  # of one episode
MOST_NUMBERS = 4_000_000  # that are kept of it
MOST_REPETITIONS = 32
CONFIRMATIONS = 5
EQUAL_EPISODES = 3  # that show a length to be fixed
# A used physics engine solves contacts in another order, which first shows as a difference of less
# than a hundredth of a number's range. A difference that begins above this share is no such thing.
MATERIAL = 0.05
# After this many steps such noise can also flip a flag, as of a foot's contact, for some seeds.
EARLY_STEPS = 10
LANE = np.zeros(1, dtype=np.int64)

# A study asks about the same environment for each of its runs, so the answers are kept.
_sound: set[Hashable] = set()
_lengths: dict[Hashable, int | None] = {}


class Episode(NamedTuple):
    """An episode of random actions, or its beginning."""

    rows: np.ndarray  # the first observation and then each step's, with the reward as a last column
    steps: int
    truncated: bool  # whether the environment cut it short


def refuse_bad_habits(env: EnvSettings, info: EnvInfo) -> None:
    """Raise an InputError if episodes depend on earlier ones, or end before `env.max_steps`."""
    key = _identity(env)
    built_in = env.is_own or registry.knows(env.id)
    if (built_in and not env.wrappers) or key in _sound:
        return
    if env.backend == "native":
        env = env.reference()
    try:
        if not env.reuse:
            _refuse_memory(env, info)
        if env.max_steps:
            _refuse_inner_limit(env, info, env.max_steps)
    except InputError:
        raise
    except Exception:  # The run will meet this too, and report it with its traceback.
        return
    _sound.add(key)


def fixed_length(env: EnvSettings, info: EnvInfo, most: int) -> int | None:
    """Return the steps after which a few episodes of random play all end, if that is under `most`.

    No clock cuts this short, since a run's settings follow from it.
    """
    key = _identity(env), most
    if key not in _lengths:
        _lengths[key] = _shared_length(env, info, most)
    return _lengths[key]


def _identity(env: EnvSettings) -> Hashable:
    return os.getcwd(), repr(env), objects.bound.get(env.entry_point or "")


def _shared_length(env: EnvSettings, info: EnvInfo, most: int) -> int | None:
    lengths = set()
    try:
        with contextlib.closing(build_env(env)) as batch:
            for seed in _seeds(env)[:EQUAL_EPISODES]:
                lengths.add(_play(batch, info, seed, most).steps)
                if len(lengths) > 1 or most in lengths:
                    return None
    except Exception:  # The run will meet this too, and report it with its traceback.
        return None
    return lengths.pop()


def _refuse_memory(env: EnvSettings, info: EnvInfo) -> None:
    """Play one seed again and again on one instance, and compare each episode with the first."""
    seed, *other_seeds = _seeds(env)
    with _one_instance(env) as batch:
        first = _play(batch, info, seed, MOST_STEPS, SECONDS)
        played, deadline = [first], time.monotonic() + SECONDS
        while (parting := _parting(first, played[-1])) is None:
            if len(played) > MOST_REPETITIONS or (len(played) > 1 and time.monotonic() > deadline):
                return
            played.append(_play(batch, info, seed, first.steps))
    # An environment that ignores its seed differs too, but not in the same way each time.
    for _ in range(CONFIRMATIONS):
        again = _repeat(env, info, seed, len(played), first.steps)
        pairs = zip(again, played, strict=True)
        if not all(np.array_equal(one.rows, other.rows, equal_nan=True) for one, other in pairs):
            return
    for other_seed in other_seeds if parting > EARLY_STEPS else ():
        again = _repeat(env, info, other_seed, len(played), first.steps)
        if _parting(again[0], again[-1]) is None:
            return
    raise InputError(
        f"env: {env.name} keeps state from one reset to the next: episode {len(played)} of an "
        "instance differed from its first, with the same seed and actions. Each episode gets a new "
        "instance, so only that first one would ever be played. Let reset draw what changes, such "
        "as the day or the level, from self.np_random. Or set env.reuse=true to keep instances and "
        "their state; such a run does not repeat exactly."
    )


def _refuse_inner_limit(env: EnvSettings, info: EnvInfo, limit: int) -> None:
    """Look for a step before the limit at which the environment cuts every episode."""
    lengths = set()
    with contextlib.closing(build_env(env)) as batch:
        for seed in _seeds(env):
            episode = _play(batch, info, seed, min(limit - 1, MOST_STEPS), SECONDS)
            lengths.add(episode.steps)
            if not episode.truncated or len(lengths) > 1:
                return
    raise InputError(
        f"env.max_steps: {env.name} cuts its episodes itself after {episode.steps:,} steps, so "
        f"{limit:,} would never be played. Raise that inner limit, as through env.kwargs, or set "
        f"env.max_steps to {episode.steps} or less."
    )


def _seeds(env: EnvSettings) -> list[int]:
    """Return a few seeds of one variant, none of which belongs to the test."""
    first = int(seeding.validation_seeds(0, 1)[0])
    return [first + number * len(env.variants) for number in range(CONFIRMATIONS)]


@contextlib.contextmanager
def _one_instance(env: EnvSettings) -> Iterator[BatchEnv]:
    """Yield a batch whose lane gets the same instance at every reset."""
    keeping = dataclasses.replace(env, reuse=True, name=f"{env.name}, on trial")
    with contextlib.closing(Spares(keeping)), contextlib.closing(build_env(keeping)) as batch:
        yield batch


def _repeat(env: EnvSettings, info: EnvInfo, seed: int, times: int, steps: int) -> list[Episode]:
    """Play one seed so many times on one new instance."""
    with _one_instance(env) as batch:
        return [_play(batch, info, seed, steps) for _ in range(times)]


def _play(
    batch: BatchEnv, info: EnvInfo, seed: int, steps: int, seconds: float = math.inf
) -> Episode:
    """Play at most so many steps, which are the same at each call if the environment repeats."""
    policy = RandomPolicy(info)
    with seeding.lend_global_generators(seed):
        observations = batch.reset(LANE + seed)
        rows, deadline = [_row(info, observations, 0.0)], time.monotonic() + seconds
        policy.start(LANE)
        for taken in itertools.count():
            if taken == steps or (taken and time.monotonic() > deadline):
                return Episode(np.array(rows), taken, truncated=False)
            policy.allowed = getattr(batch, "allowed", None)
            step = batch.step(policy.act(observations, LANE).actions, LANE)
            observations = step.observations
            if len(rows) * len(rows[0]) < MOST_NUMBERS:
                rows.append(_row(info, observations, step.rewards[0]))
            if step.terminated[0] or step.truncated[0] or not np.isfinite(step.rewards[0]):
                break
    return Episode(np.array(rows), taken + 1, bool(step.truncated[0] and not step.terminated[0]))


def _row(info: EnvInfo, observations: Batch, reward: float) -> np.ndarray:
    if info.agents:
        return np.append(observations["features"], reward)
    leaves = spaces.leaves(info.observation_space)
    return np.hstack(
        [*(np.ravel(spaces.part_at(observations, path)) for path, _ in leaves), reward]
    )


def _parting(first: Episode, later: Episode) -> int | None:
    """Return the step at which two episodes first differ, if that is by more than solver noise."""
    length = min(len(first.rows), len(later.rows))
    ours, theirs = np.nan_to_num(first.rows[:length]), np.nan_to_num(later.rows[:length])
    parted = np.flatnonzero((ours != theirs).any(axis=1))
    if not len(parted):
        return None if first.steps == later.steps else length
    rounding = 1e-9 * np.abs(ours[:, :-1]).max()
    gaps = np.abs(ours[parted[0]] - theirs[parted[0]])
    is_material = (gaps > MATERIAL * np.ptp(ours, axis=0) + rounding).any()
    return int(parted[0]) if is_material else None
