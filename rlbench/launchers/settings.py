"""The `launcher` group."""

import functools
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Le

from rlbench import machine, usercode
from rlbench.errors import InputError
from rlbench.launchers import local, mpi
from rlbench.launchers.launcher import Launcher, Pool
from rlbench.settings import Count, Natural, Positive, Schema

Workers = Annotated[Count, Le(65_536)] | None


@dataclass(frozen=True)
class LauncherSettings(Schema):
    name: str

    def check(self) -> None:
        if mpi.started_ranks() > 1:
            raise InputError(
                f"launcher: mpiexec started {mpi.started_ranks()} ranks, and launcher={self.name} "
                "would leave them idle. Use launcher=mpi, or leave out mpiexec."
            )

    def pool(self) -> Pool:
        return local.pool()

    def build(self, folder: str) -> Launcher:
        """`folder` is where workers look for the user's modules."""
        return Launcher(self.pool(), folder)


@dataclass(frozen=True)
class MultiprocessSettings(LauncherSettings):
    workers: Annotated[Count, Le(1024)] | None
    retries: Natural
    task_timeout: Positive | None

    def pool(self) -> Pool:
        from rlbench.launchers import multiprocess

        workers = self.workers or machine.cores()
        start = functools.partial(multiprocess.start, workers)
        return Pool(start, multiprocess.stop, workers, self.retries, self.task_timeout)


@dataclass(frozen=True)
class MPISettings(LauncherSettings):
    workers: Workers
    task_timeout: Positive | None

    def check(self) -> None:
        if not mpi.started_ranks():
            mpi.find_mpiexec()

    def pool(self) -> Pool:
        return mpi.pool(self.workers, self.task_timeout)


@dataclass(frozen=True)
class ExecutorSettings(LauncherSettings):
    """The user's own factory of an executor."""

    workers: Workers
    retries: Natural
    task_timeout: Positive | None
    target: str
    kwargs: dict[str, Any]

    def check(self) -> None:
        super().check()
        factory = usercode.locate(self.target, "launcher._target_")
        usercode.check_arguments(factory, self.kwargs, "launcher", ("max_workers", "workers"))

    def pool(self) -> Pool:
        workers = self.workers or machine.cores()
        factory = usercode.locate(self.target, "launcher._target_")
        sizes = usercode.accepted(factory, {"max_workers": workers, "workers": workers})

        def start() -> Executor:
            executor: Executor = factory(**sizes | self.kwargs)
            if not hasattr(executor, "submit"):
                raise InputError(f"launcher._target_: {self.target} does not make an Executor.")
            return executor

        return Pool(start, _shut_down, workers, self.retries, self.task_timeout)


def _shut_down(executor: Executor, busy: bool) -> None:
    executor.shutdown(wait=not busy, cancel_futures=True)
