"""Tasks on loky's process pool, which notices a dead worker and never re-runs the user's script."""

import contextlib
import functools
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from multiprocessing import resource_tracker
from typing import Any

import loky

from rlbench import machine, signals
from rlbench.launchers import worker
from rlbench.launchers.launcher import Pool
from rlbench.launchers.settings import MultiprocessSettings

# loky would take the growth from importing torch for a leak, and replace the worker.
ENVIRONMENT = machine.ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


_early: dict[int, Executor] = {}  # by its number of workers


@contextlib.contextmanager
def started_early() -> Iterator[None]:
    """Start the default pool now, so that its workers load while this process does."""
    _early[machine.cores()] = start(machine.cores())
    try:
        yield
    finally:
        _stop_early()


def pool(settings: MultiprocessSettings) -> Pool:
    workers = settings.workers or machine.cores()
    starter = functools.partial(start, workers)
    return Pool(starter, stop, workers, settings.retries, settings.task_timeout)


def start(workers: int) -> Executor:
    if workers in _early:
        return _early.pop(workers)
    _stop_early()
    with signals.blocked():  # for the helpers that track semaphores, whose start lifts the block
        resource_tracker.ensure_running()
        executor: Executor = loky.ProcessPoolExecutor(
            workers, initializer=worker.serve, initargs=(os.getpid(),), env=ENVIRONMENT
        )
    with signals.blocked():
        executor.submit(int)  # loky starts its processes with the first task
    return executor


def stop(executor: Any, busy: bool) -> None:
    executor.shutdown(wait=True, kill_workers=True)


def _stop_early() -> None:
    while _early:
        stop(_early.popitem()[1], busy=False)
