"""Finding MPI ranks for tasks: those of `mpiexec`, or else spawned ones."""

import atexit
import itertools
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from pathlib import Path
from typing import Any, NoReturn

from rlbench.errors import InputError, RunError
from rlbench.launchers import local, ranks
from rlbench.launchers.launcher import POLL_SECONDS, Pool
from rlbench.launchers.settings import MPISettings
from rlbench.system import machine, signals

SPAWN_SECONDS = 30.0  # for spawned ranks to answer, unless `launcher.task_timeout` allows more
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")
_RANK_VARIABLES = ("PMI_RANK", "PMIX_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID")
# Open MPI 4's and 5's words for it. The root mostly sleeps, so it needs no core of its own.
_OVERSUBSCRIBE = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

# What a spawned rank runs. Its arguments are the root's `sys.path`.
_SERVE = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from rlbench.launchers import ranks; ranks.serve_parent()"
)

_started: ranks.Ranks | None = None  # the other ranks of `mpiexec`, as the root sees them
_stuck = False  # a rank is in a task or a spawn that we gave up on, and only an abort can end that


def started_ranks() -> int:
    """How many ranks a launcher such as `mpiexec` started us with, or 0 if none did."""
    for name in _SIZE_VARIABLES:
        if os.environ.get(name, "").isdigit():
            return int(os.environ[name])
    if "PMIX_RANK" in os.environ:  # `srun --mpi=pmix` tells the size in its own way
        return int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    return 0


def unjoined_tasks() -> str | None:
    """What is wrong, if `srun` started several copies of us with no means to find each other."""
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    if tasks == 1 or started_ranks() or "SLURM_PTY_PORT" in os.environ:  # a terminal is one task's
        return None
    return (
        f"srun started {tasks} tasks with no MPI plugin, so each would train the whole run. Add "
        "--mpi=pmix, or --mpi=pmi2 for MPICH; `srun --mpi=list` shows what the cluster has."
    )


def _refuse_once(message: str) -> NoReturn:
    """Every process finds the fault. Others leave quietly, lest the first be killed unheard."""
    if next((os.environ[name] for name in _RANK_VARIABLES if name in os.environ), "0") != "0":
        raise SystemExit(0)
    raise InputError(f"launcher=mpi: {message}")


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
    global _started
    if started_ranks() <= 1:
        return _abort_if_stuck(main())
    with signals.blocked():
        world = _join().Dup()  # so that an environment may use the world for messages of its own
    if world.rank > 0:
        ranks.serve(world)
        return 0
    _started = ranks.Ranks(world, range(1, world.size))
    try:
        return _abort_if_stuck(main())
    finally:
        _started.dismiss()


def _join() -> Any:
    """The world of all the ranks that were started. Another MPI's library would not find them."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    library = load()
    vendor = library.get_vendor()[0]
    count = started_ranks()
    fix = (
        "Start them with that library's own mpiexec or srun plugin. On a cluster, uninstall the "
        "mpich wheel, which shadows the site's MPI."
    )
    if "OMPI_COMM_WORLD_SIZE" in os.environ and vendor == "MPICH":  # it would abort as it starts
        _refuse_once(f"Open MPI started {count} ranks, but mpi4py has loaded MPICH. {fix}")
    if not library.Is_initialized():
        library.Init_thread()
    if (joined := library.COMM_WORLD.size) != count:
        _refuse_once(f"{count} ranks were started, but mpi4py's {vendor} sees {joined}. {fix}")
    return library.COMM_WORLD


def _abort_if_stuck(exit_status: int) -> int:
    if _stuck:
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.5)  # for mpiexec to pass on our last lines, which an abort would drop
        load().COMM_WORLD.Abort(exit_status)
    return exit_status


def pool(settings: MPISettings) -> Pool:
    """A dead rank ends the whole job and a stuck one cannot be replaced, so nothing is retried."""
    workers = settings.workers
    task_timeout = settings.task_timeout
    if _started is not None:
        if workers and workers != len(_started.each):
            raise InputError(
                f"launcher.workers: is {workers}, but mpiexec started a root and "
                f"{len(_started.each)} worker(s). Give launcher.workers=null to use those, or "
                f"start {workers + 1} ranks."
            )
        # An earlier run of this job may have left a rank stuck.
        usable = [rank for rank in _started.each if not rank.is_overdue(task_timeout)]
        if not usable:
            raise RunError("launcher=mpi: every rank is stuck in a task of an earlier run.")
        return Pool(itertools.cycle(usable).__next__, _release, len(usable), 0, task_timeout)
    if started_ranks() > 1:
        raise InputError("launcher=mpi: under mpiexec, start training with `python -m rlbench`.")
    if machine.runs_here() and (fault := unjoined_tasks()):
        _refuse_once(fault)
    if started_ranks() == 1 and workers is None:
        return local.pool()
    if machine.runs_here():
        find_mpiexec()
    spawner = _Spawner(workers or machine.cores(), max(SPAWN_SECONDS, task_timeout or 0))
    return Pool(spawner.start, spawner.stop, spawner.workers, 0, task_timeout)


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


def _release(rank: Executor, busy: bool) -> None:
    global _stuck
    _stuck |= busy


class _Spawner:
    """Spawns all its ranks when the first is asked for, and ends them when the last comes back."""

    def __init__(self, workers: int, patience: float) -> None:
        self.workers = workers
        self.patience = patience
        self.spawned: ranks.Ranks | None = None
        self.lent = 0

    def start(self) -> Executor:
        self.spawned = self.spawned or _spawn(self.workers, self.patience)
        self.lent += 1
        return self.spawned.each[self.lent - 1]

    def stop(self, rank: Executor, busy: bool) -> None:
        _release(rank, busy)
        self.lent -= 1
        if self.spawned and not self.lent:
            if all(each.is_idle() for each in self.spawned.each):
                _end_spawned(self.spawned)
            else:  # the command line aborts before that, but a user's script goes on
                atexit.register(_end_spawned, self.spawned)
            self.spawned = None


def _end_spawned(spawned: ranks.Ranks) -> None:
    spawned.dismiss()
    spawned.communicator.Disconnect()


def _spawn(workers: int, patience: float) -> ranks.Ranks:
    """Spawn in a thread, since MPICH never returns from a spawn that fails. Open MPI raises."""
    global _stuck
    if workers <= machine.cores():
        os.environ.update(_OVERSUBSCRIBE | os.environ)
    spawning: Future[Any] = Future()

    def spawn() -> None:
        try:
            arguments = ["-c", _SERVE, *map(os.path.abspath, sys.path)]
            spawning.set_result(library.COMM_SELF.Spawn(sys.executable, arguments, workers))
        except Exception as error:
            spawning.set_exception(error)

    library = load()
    deadline = time.monotonic() + patience
    stuck_before = _stuck
    _stuck = True
    with signals.blocked():
        threading.Thread(target=spawn, daemon=True).start()
    while not wait([spawning], POLL_SECONDS).done and time.monotonic() < deadline:
        signals.check()
    late = f"no answer within {patience:g} seconds (launcher.task_timeout allows more)"
    if error := spawning.exception() if spawning.done() else late:
        raise RunError(
            f"launcher=mpi: could not spawn {workers} rank(s): {error}. Start them yourself with "
            f"`mpiexec -n {workers + 1} python -m rlbench ...`, or lower launcher.workers."
        )
    _stuck = stuck_before
    return ranks.Ranks(spawning.result(), range(workers))
