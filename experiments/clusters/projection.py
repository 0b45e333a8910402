"""What more workers would gain, from each task's measured time.

A generation's tasks are dealt, in order, to whichever worker comes free first. So the projection
knows how many tasks there are, how uneven they are, and what smaller ones cost.
"""

import copy
import heapq
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from experiments.speed import harness  # isort: skip

from experiments import tables
from rlbench.config.compose import compose
from rlbench.launchers.launcher import Launcher, Pool
from rlbench.launchers.local import InlineExecutor
from rlbench.usercode import references

WORKERS = (8, 64)
GENERATIONS = 3
# The first generations are untypically short, and the world model is fitted again among them.
WARM_UP = {"carracing": 30, "walker": 60}
LANES = {"carracing": 8, "walker": 4}  # per task, as `check` advises for 64 workers


class TimedExecutor(InlineExecutor):
    """Notes the CPU seconds of each task."""

    def __init__(self) -> None:
        self.seconds: list[float] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        start = time.process_time()
        future = super().submit(fn, *args, **kwargs)
        self.seconds.append(time.process_time() - start)
        return future


def finishing_time(tasks: list[float], workers: int) -> float:
    free_at = [0.0] * workers
    for seconds in tasks:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def measure(settings: list[str], state: Any) -> tuple[float, float, list[float], int]:
    """Seconds per step on one worker, the root's share, those on `WORKERS`, and the tasks."""
    job, timed = compose(settings), TimedExecutor()
    search = job.build(Launcher(Pool(lambda: timed, lambda *_: None, 1, inline=True), "."))
    with references.trusting(True):
        search.restore(copy.deepcopy(state))
    steps, serial, generations = 0, 0.0, []
    for _ in range(GENERATIONS):
        timed.seconds, start = [], time.process_time()
        steps += search.step()["steps"]
        serial += time.process_time() - start - sum(timed.seconds)
        generations.append(timed.seconds)
    one, *more = (
        (serial + sum(finishing_time(tasks, workers) for tasks in generations)) / steps
        for workers in (1, *WORKERS)
    )
    return one, serial / steps / one, more, len(timed.seconds)


def project(env: str) -> None:
    preset = ["algo=cma", f"env={env}"]
    leader = harness.iterations(*preset)
    for _ in range(WARM_UP[env]):
        leader()
    baseline = None
    for change in ([], [f"env.lanes_per_task={LANES[env]}"]):
        one, serial_share, more, tasks = measure([*preset, *change], leader.algorithm.state())
        baseline = baseline or one  # every gain is over the preset on one worker
        gains = zip((1, *WORKERS), (one, *more), strict=True)
        row = {"settings": " ".join([*preset, *change]), "tasks": tasks}
        row |= {"steps_per_second": 1 / one, "serial_share": serial_share}
        tables.store("projection", row | {f"gain_{n}": baseline / t for n, t in gains}, "settings")


if __name__ == "__main__":
    for name in sys.argv[1:] or WARM_UP:
        project(name)
