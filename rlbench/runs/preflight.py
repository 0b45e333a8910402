"""What `check` finds out: how an environment behaves, and what a run on it will cost."""

import contextlib
import dataclasses
import functools
import hashlib
import math
import resource
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlbench import registry, seeding
from rlbench.algos.assembly import driver_of
from rlbench.algos.workload import Workload
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step
from rlbench.envs.factory import build_env, env_factory
from rlbench.envs.settings import EnvSettings
from rlbench.launchers import local
from rlbench.launchers.launcher import Launcher
from rlbench.policies import storage
from rlbench.policies.policy import Decision
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.play import play, play_on
from rlbench.rollout.shaping import UNSHAPED
from rlbench.runs import checkpoint
from rlbench.runs.settings import Job
from rlbench.system import machine

PROBE_STEPS = 200  # of each episode that tests seeding, at most
PROBE_SECONDS = 0.5  # in which one such episode should end
FIDELITY_EPISODES = 10
FIDELITY_STEPS = 1000  # of each
FIDELITY_SECONDS = 10.0  # after which no further episode begins
BASELINE_EPISODES = 20
BASELINE_SECONDS = 5.0
TRIAL_SECONDS = 3.0  # of training, from which a whole run's cost is projected
TRIAL_LIMIT = 60.0  # seconds after which that training is given up


class Baseline(NamedTuple):
    """How a policy of random actions fared in the time that it was given."""

    episodes: Episodes | None  # None if not one ended
    steps: int
    seconds: float


class _OutOfTime(BaseException):
    """A trial has used up its time. It is no `Exception`, so that no environment swallows it."""


@contextlib.contextmanager
def _for_at_most(seconds: float) -> Iterator[None]:
    """Leave the block when the time is up, even in the middle of an episode."""

    def give_up(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, give_up)
    with contextlib.suppress(_OutOfTime):
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)


def random_baseline(job: Job) -> Baseline:
    """Play episodes of random actions for a few seconds."""
    played, seeds = [], seeding.validation_seeds(0, BASELINE_EPISODES)
    env, policy = env_factory(job.settings.env), RandomPolicy(job.info)
    play(env, policy, seeds[:1], shaping=UNSHAPED._replace(max_steps=1))  # compiles
    bounded = UNSHAPED._replace(max_steps=job.info.episode_bound)
    start, steps = time.monotonic(), 0

    def count(episodes: np.ndarray, *_: Any) -> None:
        nonlocal steps
        steps += len(episodes)

    with _for_at_most(BASELINE_SECONDS):
        for batch in np.split(seeds, [1, 4]):
            played.append(play(env, policy, batch, shaping=bounded, observer=count))
            if time.monotonic() - start > BASELINE_SECONDS / 4:
                break
    return Baseline(Episodes.join(played) if played else None, steps, time.monotonic() - start)


def probe_steps(baseline: Baseline) -> int:
    """Return how many steps of each episode a test of seeding can afford."""
    affordable = int(PROBE_SECONDS * baseline.steps / baseline.seconds)
    return min(max(affordable, 3), PROBE_STEPS)


def seeding_faults(job: Job, steps: int = PROBE_STEPS) -> Iterator[str]:
    """What is wrong with the environment's randomness, and what follows from it."""
    env = dataclasses.replace(job.settings.env, reuse=False)
    trace = functools.partial(_trace, job, steps)
    first, again = trace(env, [1], world=0), trace(env, [1], world=0)
    lost = (
        "So runs will not repeat or resume exactly, and candidates will not all meet the "
        "same episodes. Call super().reset(seed=seed), and draw only from self.np_random."
    )
    if first != again:
        yield f"The environment ignores its seed: one seed gave two different episodes. {lost}"
    elif first != trace(env, [1], world=1):
        yield f"The environment draws from a global generator, such as random.random(). {lost}"
    elif all(first == trace(env, [1 + n * len(env.variants)], world=0) for n in (1, 2, 3)):
        yield (
            "Every seed gave the same episode. That is fine for a fixed task, and algo.episodes=1 "
            "then saves time. If it should vary, reset is ignoring its seed."
        )
    elif job.settings.env.reuse and first != trace(job.settings.env, [2, 1], world=0):
        yield (
            "A used instance plays a seed differently from a new one, and env.reuse=true keeps "
            "instances. So runs will not repeat or resume exactly."
        )


def fidelity(job: Job) -> tuple[int, float, str | None]:
    """Steps compared with the reference, the largest error, and the first real difference."""
    steps, largest, env = 0, 0.0, job.settings.env
    deadline = time.monotonic() + FIDELITY_SECONDS
    for seed in seeding.validation_seeds(0, FIDELITY_EPISODES):
        if steps and time.monotonic() > deadline:
            break
        pairs = zip(_steps(job, env, seed), _steps(job, env.reference(), seed), strict=False)
        for number, (own, other) in enumerate(pairs, 1):
            for name in own:
                if not np.allclose(own[name], other[name], rtol=1e-3, atol=1e-3):
                    where = f"in step {number} of the episode with seed {seed}"
                    values = f"{own[name]!s:.100} against {other[name]!s:.100}"
                    return steps, largest, f"{where}, the {name} is {values} on the reference"
                largest = max(largest, float(np.abs(own[name] - other[name]).max()))
            steps += 1
    return steps, largest, None


def _steps(job: Job, env: EnvSettings, seed: int) -> list[dict[str, np.ndarray]]:
    """An episode of random actions, which are the same on every backend."""

    def observer(_: np.ndarray, observations: Batch, __: Decision, step: Step) -> None:
        space = job.info.observation_space
        parts = {
            "observation before it": spaces.flatten(space, observations),
            "reward": step.rewards,
            "observation after it": spaces.flatten(space, step.observations),
            "terminated flag": step.terminated,
            "truncated flag": step.truncated & ~step.terminated,
        }
        steps.append({name: part[0].astype(float) for name, part in parts.items()})

    steps: list[dict[str, np.ndarray]] = []
    shaping = UNSHAPED._replace(max_steps=FIDELITY_STEPS)
    play(env_factory(env), RandomPolicy(job.info), np.array([seed]), None, shaping, observer)
    return steps


def _trace(job: Job, steps: int, env: EnvSettings, seeds: list[int], world: int) -> str:
    """A digest of the last seed's episode, played with the global generators seeded by `world`."""

    def observer(_: np.ndarray, observations: Batch, __: Decision, step: Step) -> None:
        spaces.map_batch(lambda array: digest.update(array.tobytes()), (observations, step.rewards))

    shaping, lane = UNSHAPED._replace(max_steps=steps), np.zeros(1, dtype=np.int64)
    with seeding.lend_global_generators(world), contextlib.closing(build_env(env)) as simulator:
        for seed in seeds:
            digest = hashlib.sha256()
            play_on(simulator, RandomPolicy(job.info), lane + seed, lane, shaping, observer)
    return digest.hexdigest()


def workload(job: Job) -> Workload | None:
    settings = job.settings
    if population := registry.implementation("pbt", settings.pbt.name):
        members: Workload = population.workload(settings.pbt)
        return members
    return driver_of(job.setup, settings.algo).workload(job.setup, settings.algo)


def idle_workers(job: Job, workers: int) -> str | None:
    """What to tell a run that has more workers than tasks."""
    work = workload(job)
    return f"Workers: {work.describe(workers)}" if work and work.tasks < workers else None


@dataclass(frozen=True)
class Cost:
    """What a whole run is projected to take."""

    seconds: float | None  # None without a limit on steps, iterations or seconds
    steps_per_second: float
    memory: float  # bytes on this machine, where a launcher over several has only the root
    disk: float
    tasks: int  # in an iteration


def project_cost(job: Job, workers: int) -> Cost | None:
    """Train for a few seconds in this process and scale that up. None if no iteration ends."""
    settings = dataclasses.replace(job.settings, algo=job.settings.algo.without_warmup())
    job, started = dataclasses.replace(job, settings=settings), time.monotonic()
    launcher = Launcher(local.pool(), job.launch_folder)
    work, here = workload(job), settings.launcher.on_this_machine
    cores = min(workers, machine.cores()) if here else workers
    trials: list[tuple[float, int]] = []
    with contextlib.ExitStack() as stack, _for_at_most(TRIAL_LIMIT):
        stack.callback(launcher.close)
        algorithm = job.build(launcher, on_close=stack.callback)
        while len(trials) < 2 or sum(seconds for seconds, _ in trials[1:]) < TRIAL_SECONDS:
            start, waited, done = time.monotonic(), launcher.seconds_waited, launcher.tasks_done
            steps = algorithm.step()["steps"]
            parallel, tasks = launcher.seconds_waited - waited, launcher.tasks_done - done
            at_once = work.tasks if work else max(tasks, 1)
            spread = at_once / math.ceil(at_once / cores)  # the last wave of tasks is seldom full
            trials.append((time.monotonic() - start - parallel + parallel / spread, steps))
            if time.monotonic() - started > TRIAL_LIMIT / 6 and len(trials) > 1:
                break
    if not trials:
        return None
    # The first iteration also compiles kernels and pretrains.
    seconds, steps_each = np.mean(trials[max(1, len(trials) // 2) :] or trials, axis=0)
    used = settings.budget.used(steps=steps_each, iterations=1, seconds=seconds)
    iterations = 1 / used if used else 0

    driver = driver_of(job.setup, settings.algo)
    later = driver.bytes_to_come(job.setup, settings.algo, iterations * steps_each)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    saved = checkpoint.KEPT * (checkpoint.size(algorithm.state()) + later)
    disk = saved + 3 * len(storage.encode(algorithm.policy())) + 300 * iterations + 100_000
    total = trials[0][0] + iterations * seconds if used else None
    processes = 1 + workers if here and settings.launcher.name != "local" else 1
    return Cost(total, steps_each / seconds, peak * processes + later, disk, tasks)
