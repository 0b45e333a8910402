"""Small tasks, and what every launcher with two workers must do with them.

As a program, it runs the checks on MPI ranks: those of mpiexec, or else spawned ones.
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from rlbench.errors import InputError
from rlbench.launchers import link, mpi, worker
from rlbench.launchers.launcher import Launcher, TaskError
from rlbench.launchers.settings import MPISettings

visitors = []


def visit(name):
    """Return this process's id, and how many tasks came here before."""
    visitors.append(name)
    worker.on_close(say_goodbye)
    return os.getpid(), len(visitors)


def say_goodbye():
    with open("goodbyes", "a") as file:
        print(os.getpid(), file=file)


def wait_until_there_is(name):
    Path(f"waiting for {name}").touch()
    while not Path(name).exists():
        time.sleep(0.005)
    return os.getpid()


def cache_size(*_):
    return len(worker._cache)


def start_children():
    """Return the ids of this process, of a program that it starts, and of a fork of it."""
    program = subprocess.Popen(["sleep", "600"])
    if not (fork := os.fork()):
        time.sleep(600)
        os._exit(0)
    return os.getpid(), program.pid, fork


def call(launcher, function, *arguments, home=None):
    return launcher.result(launcher.submit("A task", function, *arguments, home=home))


def check_homes(launcher):
    homes = [0, 2, 4, 64]  # that no remainder would spread
    rounds = [[launcher.submit("", visit, turn, home=k) for k in homes] for turn in range(5)]
    visits = np.array([[launcher.result(task) for task in tasks] for tasks in rounds])
    places, order = visits[..., 0], visits[..., 1]
    assert (places == places[0]).all()
    assert np.unique(places[0], return_counts=True)[1].tolist() == [2, 2]
    assert (np.diff(order, axis=0) > 0).all()


def check_that_a_free_worker_takes_tasks_without_a_home(launcher):
    for home in (0, 2):
        blocking = launcher.submit("", wait_until_there_is, f"go{home}", home=home)
        places = launcher.map(os.getpid, [("", ())] * 6)
        Path(f"go{home}").touch()
        assert launcher.result(blocking) not in places


def check_shared_data(launcher):
    """Frozen weights travel once to each worker, as do fresh ones, which then make room."""
    frozen = np.full(100_000, 0.5)
    before = launcher.bytes_sent
    for turn in range(20):
        shared = launcher.share(frozen), launcher.share(np.full(100_000, float(turn)))
        tasks = [launcher.submit("", np.dot, *shared, home=home) for home in (0, 2, 4, 64)]
        assert [launcher.result(task) for task in tasks] == [turn * 50_000] * 4
    assert (launcher.bytes_sent - before) // frozen.nbytes == 2 * (1 + 20)
    assert call(launcher, cache_size, home=0) == link.CACHED
    many = [launcher.share(number) for number in range(3 * link.CACHED)]
    assert call(launcher, sum, many) == sum(range(3 * link.CACHED))


def check_large_messages(launcher):
    """One waits behind another, in both directions."""
    large = np.arange(1_000_000)
    tasks = [launcher.submit("", np.add, large, number, home=0) for number in range(3)]
    assert [launcher.result(task)[-1] for task in tasks] == [999_999, 1_000_000, 1_000_001]


def check_errors(launcher):
    with pytest.raises(TaskError, match="ZeroDivisionError"):
        call(launcher, divmod, 1, 0, home=0)
    with pytest.raises(Exception, match="pickle"):
        call(launcher, threading.Lock, home=0)
    assert call(launcher, abs, -1, home=0) == 1


def check_closing(launcher):
    places = [call(launcher, visit, "last", home=home)[0] for home in (0, 2)]
    assert not Path("goodbyes").exists()
    launcher.close()
    assert sorted(map(int, Path("goodbyes").read_text().split())) == sorted(places)


CHECKS = [
    check_homes,
    check_that_a_free_worker_takes_tasks_without_a_home,
    check_shared_data,
    check_large_messages,
    check_errors,
    check_closing,
]


def open_on_ranks(task_timeout=None):
    return Launcher(mpi.pool(MPISettings("mpi", 2, task_timeout)), os.getcwd())


def check_a_stuck_rank():
    """The next run of the job does without it, and the job ends by an abort."""
    with contextlib.closing(open_on_ranks(0.3)) as launcher:
        print("children:", *call(launcher, start_children, home=0))
        with pytest.raises(TaskError, match="task_timeout"):
            call(launcher, wait_until_there_is, "never", home=0)
    with contextlib.closing(open_on_ranks(0.3)) as launcher:
        assert launcher.pool.workers == 1
        assert call(launcher, abs, -1, home=0) == 1


def main():
    launcher = open_on_ranks()
    for check in CHECKS:
        check(launcher)
    if mpi.started_ranks():
        with pytest.raises(InputError, match=r"launcher\.workers: is 3, .* 2 worker"):
            mpi.pool(MPISettings("mpi", 3, None))
        check_a_stuck_rank()
    else:  # a script may go on after it has left a rank at work, and must still end
        launcher.submit("", time.sleep, 0.3)
        launcher.close()
    print("All is well.")
    return 0


if __name__ == "__main__":
    from tests.launchers import errands

    sys.exit(mpi.run_on_root(errands.main) if mpi.started_ranks() else errands.main())
