"""Tasks on loky's processes. It notices a dead worker, and never re-runs the user's script.

Each worker has an executor of its own, so that a task can be sent to a chosen one.
"""

import contextlib
import os
import resource
from collections.abc import Iterator
from concurrent.futures import Executor
from multiprocessing import resource_tracker
from typing import Any

import loky

from rlbench.launchers import worker
from rlbench.launchers.launcher import Pool
from rlbench.launchers.settings import MultiprocessSettings
from rlbench.system import machine, signals

# loky would take the growth from importing torch for a leak, and replace the worker.
ENVIRONMENT = machine.ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
FILES_PER_WORKER = 8  # the ends of its executor's pipes
OTHER_FILES = 256

_early: list[Executor] = []


@contextlib.contextmanager
def started_early() -> Iterator[None]:
    """Start the default pool now, so that its workers load while this process does.

    One core is left to this process, for which everything waits. The last worker starts later.
    """
    workers = machine.cores()
    _allow_open_files(workers)
    try:
        _early.extend(_start_new(1) for _ in range(workers - 1))
        yield
    finally:
        while _early:
            stop(_early.pop(), busy=False)


def pool(settings: MultiprocessSettings) -> Pool:
    workers = settings.workers or machine.cores()
    _allow_open_files(workers)
    return Pool(start, stop, workers, settings.retries, settings.task_timeout)


def start(workers: int = 1) -> Executor:
    """Return an executor whose processes have begun to load."""
    return _early.pop() if _early and workers == 1 else _start_new(workers)


def stop(executor: Any, busy: bool) -> None:
    """Kill an executor's process, and all that this has started."""
    executor.shutdown(wait=True, kill_workers=True)


def _start_new(workers: int) -> Executor:
    with signals.blocked():  # for the helpers that track semaphores, whose start lifts the block
        resource_tracker.ensure_running()
        executor: Executor = loky.ProcessPoolExecutor(
            workers, initializer=worker.serve, initargs=(os.getpid(),), env=ENVIRONMENT
        )
    with signals.blocked():
        executor.submit(int)  # loky starts its processes with the first task
    return executor


def _allow_open_files(workers: int) -> None:
    """Raise this process's own limit, since the usual 1,024 allows only about 100 workers."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = FILES_PER_WORKER * workers + OTHER_FILES
    if 0 <= soft < wanted:  # no limit may read as -1
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
        )
