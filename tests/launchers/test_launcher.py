import contextlib
import os
import re
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from rlbench.errors import InputError
from rlbench.launchers import local, multiprocess
from rlbench.launchers.launcher import Launcher, Pool
from rlbench.launchers.settings import MultiprocessSettings
from tests.helpers import POINT, ROOT, finish, gone, outcome, running, train, wait_for
from tests.launchers import errands
from tests.launchers.errands import call


@pytest.fixture(scope="module")
def two_workers():
    pool = multiprocess.pool(MultiprocessSettings("multiprocess", 2, 1, None))
    with contextlib.closing(Launcher(pool, "")) as launcher:
        yield launcher


@pytest.fixture
def launcher(two_workers, project):
    two_workers.folder = str(project)
    two_workers.remembered = None
    return two_workers


def test_results_come_in_task_order(launcher):
    code = "__import__('time').sleep({0}) or {0}"
    seconds = [0.3, 0, 0.1, 0]
    assert launcher.map(eval, [("", (code.format(each),)) for each in seconds]) == seconds


def test_workers_use_one_thread(launcher):
    assert call(launcher, os.getenv, "OPENBLAS_NUM_THREADS") == "1"


def test_results_are_remembered_by_the_call_and_not_by_its_label_or_home(launcher):
    launcher.remembered = {}
    before = launcher.tasks_done
    assert launcher.map(abs, [("same", (-1,))]) + launcher.map(abs, [("same", (-2,))]) == [1, 2]
    assert call(launcher, abs, -2, home=2) == 2
    assert launcher.tasks_done == before + 2


def test_a_killed_worker_takes_its_children_along_and_is_the_only_one_replaced(launcher):
    shared = launcher.share(np.ones(10))
    assert call(launcher, np.sum, shared, home=0) == 10
    family = call(launcher, errands.start_children, home=0)
    neighbour = call(launcher, os.getpid, home=2)
    blocked = launcher.submit("", errands.wait_until_there_is, "go", home=0)
    behind = [launcher.submit("", errands.visit, turn, home=0) for turn in range(3)]
    os.kill(family[0], signal.SIGKILL)
    wait_for(lambda: all(map(gone, family)))
    Path("go").touch()
    successor = launcher.result(blocked)
    assert [launcher.result(task) for task in behind] == [(successor, count) for count in (1, 2, 3)]
    assert call(launcher, os.getpid, home=2) == neighbour != successor
    assert call(launcher, np.sum, shared, home=0) == 10


@pytest.mark.parametrize("check", errands.CHECKS, ids=lambda check: check.__name__)
def test_on_two_processes(check, launcher):
    check(launcher)


@pytest.mark.parametrize("prefix", [["mpiexec", "-n", "3"], []], ids=["mpiexec", "spawned"])
def test_on_two_ranks(prefix, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    with running([*prefix, sys.executable, "-m", "tests.launchers.errands"]) as process:
        output = finish(process)
        assert "All is well." in output
        if prefix:
            family = re.search("children: (.*)", output)[1].split()
            wait_for(lambda: all(gone(int(pid)) for pid in family))


def test_a_local_launcher_cleans_up_only_if_it_had_tasks_with_a_home():
    training, evaluating = (Launcher(local.pool(), "") for _ in range(2))
    call(training, errands.visit, "training", home=0)
    call(evaluating, abs, -1)
    evaluating.close()
    assert not Path("goodbyes").exists()
    training.close()
    assert Path("goodbyes").read_text() == f"{os.getpid()}\n"


def test_a_users_executor_gets_shared_data_again_after_a_miss_and_cleans_up_as_it_ends(project):
    def start():
        return ProcessPoolExecutor(2, get_context("spawn"))

    pool = Pool(start, lambda executor, _: executor.shutdown(), workers=2, one_executor=True)
    with contextlib.closing(Launcher(pool, str(project))) as launcher:
        blocked = launcher.submit("", errands.wait_until_there_is, "go")
        weights = np.ones(100_000)
        shared = launcher.share(weights)
        assert launcher.map(np.sum, [("", (shared,))] * 4) == [100_000] * 4
        places = [call(launcher, errands.visit, "first", home=0)[0]]
        other = launcher.submit("", errands.wait_until_there_is, "go too")
        wait_for(Path("waiting for go too").exists)
        Path("go").touch()
        assert call(launcher, np.sum, shared) == 100_000  # on the worker that has not had it
        places.append(call(launcher, errands.visit, "second", home=0)[0])
        assert launcher.bytes_sent // weights.nbytes == 3
        Path("go too").touch()
        assert [launcher.result(other), launcher.result(blocked)] == places
    assert sorted(map(int, Path("goodbyes").read_text().split())) == sorted(places)


def test_a_users_executor_is_a_launcher(project):
    own = ["launcher=executor", "launcher._target_=mine.threads", "launcher.workers=3"]
    assert outcome(train(*POINT, *own, "run_dir=own").dir) == outcome(train(*POINT).dir)
    assert (project / "executor.log").read_text() == "3 worker"
    with pytest.raises(InputError, match=r"launcher\.size: threads takes no such key"):
        train(*POINT, *own, "launcher.size=2")
