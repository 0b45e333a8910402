"""Tasks on MPI ranks, through `mpi4py.futures`: those of `mpiexec`, or else spawned ones."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from rlbench import machine, signals
from rlbench.errors import InputError
from rlbench.launchers import local, worker
from rlbench.launchers.launcher import Pool
from rlbench.launchers.settings import MPISettings

_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")

_ranks: Any = None  # the other ranks of `mpiexec`, as the root sees them
_stuck = False  # a rank is in a task that we gave up on, and only an abort can end that


def started_ranks() -> int:
    """How many ranks a launcher such as `mpiexec` started us with, or 0 if none did."""
    for name in _SIZE_VARIABLES:
        if os.environ.get(name, "").isdigit():
            return int(os.environ[name])
    if "PMIX_RANK" in os.environ:  # `srun --mpi=pmix` tells the size in its own way
        return int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    return 0


def load() -> Any:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(
            "launcher=mpi needs an MPI library. Load your cluster's, or in your copy of rlbench "
            'run: pip install ".[mpi]"'
        ) from None
    return MPI


def run_on_root(main: Callable[[], int]) -> int:
    """Run `main` on rank 0 alone, while the other ranks serve its tasks."""
    global _ranks
    if started_ranks() > 1:
        with signals.blocked():
            world = load().COMM_WORLD
        from mpi4py.futures import MPICommExecutor

        if world.rank > 0:
            signals.ignore()
        with MPICommExecutor(world, root=0) as executor:
            _ranks = executor
            return 0 if executor is None else _abort_if_stuck(main())
    return _abort_if_stuck(main())


def _abort_if_stuck(exit_status: int) -> int:
    if _stuck:
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.5)  # for mpiexec to pass on our last lines, which an abort would drop
        load().COMM_WORLD.Abort(exit_status)
    return exit_status


def pool(settings: MPISettings) -> Pool:
    """A dead rank ends the whole job and a stuck one cannot be replaced, so nothing is retried."""
    workers, task_timeout = settings.workers, settings.task_timeout
    if _ranks is not None:
        ranks = _ranks
        return Pool(lambda: ranks, _stop, started_ranks() - 1, 0, task_timeout)
    if started_ranks() > 1:
        raise InputError("launcher=mpi: under mpiexec, start training with `python -m rlbench`.")
    if started_ranks() == 1 and workers is None:
        return local.pool()
    find_mpiexec()
    count = workers or machine.cores()
    return Pool(lambda: _spawn(count), _stop, count, 0, task_timeout)


def find_mpiexec() -> None:
    """Spawning hangs without `mpiexec` on PATH, as in a virtual environment that is not active."""
    beside = Path(sys.executable).with_name("mpiexec")
    if beside.exists() and shutil.which("mpiexec") != str(beside):
        os.environ["PATH"] = f"{beside.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if not shutil.which("mpiexec"):
        raise InputError(
            "launcher=mpi needs mpiexec on PATH. Load your cluster's MPI, or in your copy of "
            'rlbench run: pip install ".[mpi]"'
        )


def _spawn(workers: int) -> Executor:
    load()
    from mpi4py.futures import MPIPoolExecutor

    with signals.blocked():
        executor = MPIPoolExecutor(workers, worker.serve, main=False, env=machine.ONE_THREAD)
        executor.bootup(wait=True)
    return executor


def _stop(executor: Executor, busy: bool) -> None:
    global _stuck
    _stuck |= busy
    if executor is not _ranks and not busy:
        executor.shutdown()
