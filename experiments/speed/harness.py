"""Timing on one core. Import this before NumPy, so that every library starts with one thread."""

import os
import statistics
import time
from collections.abc import Callable

from rlbench.system import machine

os.environ.update(machine.ONE_THREAD)
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

from experiments import tables
from rlbench.config.compose import compose
from rlbench.launchers.factory import open_launcher

Work = Callable[[], float]  # does some work, and returns how many units of it

# Every generation then has the same size, however many a benchmark plays.
STEADY = ("algo.double_episodes_at=[]", "algo.double_steps_at=[]")


def one_core() -> None:
    """Keep this process, and those that it starts, on one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def rate(work: Work, seconds: float) -> float:
    """Return the units per CPU-second of some work, done once or else for so many seconds."""
    units = 0.0
    start = time.process_time()
    while (spent := time.process_time() - start) < seconds or not units:
        units += work()
    return units / spent


def rates(*sides: Work, seconds: float = 0.6) -> list[float]:
    """Return the median rates of five turns each, taken alternately after a warm-up."""
    for work in sides:
        work()
    turns = [[rate(work, seconds) for work in sides] for _ in range(5)]
    return list(map(statistics.median, zip(*turns, strict=True)))


def compare(name: str, ours: Work, peer: Work, unit: str = "steps/s", seconds: float = 0.6) -> None:
    """Measure two sides in turns, and store their rates."""
    record(name, *rates(ours, peer, seconds=seconds), unit)


def record(name: str, ours: float, peer: float, unit: str) -> None:
    """Store the figures of two sides."""
    row = {"comparison": name, "ours": float(ours), "peer": float(peer), "unit": unit}
    store("speed", row, "comparison")


def store(table: str, row: dict[str, object], *key: str) -> None:
    """Store a row, as one of the runs that `make bench` makes of each script."""
    tables.store(table, row | {"cpu": tables.cpu(), "run": os.environ.get("RUN", 1)}, *key, "run")


def iterations(*overrides: str, metric: str = "steps") -> Work:
    """Return work that is one whole iteration of an algorithm, in this process."""
    job = compose(["launcher=local", *overrides])
    algorithm = job.build(open_launcher(job.settings.launcher, job.launch_folder))

    def work() -> float:
        return algorithm.step()[metric]

    work.algorithm = algorithm
    return work
