import os

import numpy as np
import pytest

from rlbench.config.compose import group_settings
from rlbench.errors import InputError
from rlbench.launchers import worker
from rlbench.launchers.factory import open_launcher
from tests.helpers import POINT, outcome, train


@pytest.fixture
def launcher(project):
    settings = group_settings("launcher", "multiprocess", ["launcher.workers=2"])
    pool = open_launcher(settings, str(project))
    yield pool
    pool.close()


def numbered(arguments):
    return [(f"task {index}", tuple(args)) for index, args in enumerate(arguments)]


def test_results_come_in_task_order(launcher):
    code = "__import__('time').sleep({0}) or {0}"
    assert launcher.map(eval, numbered([code.format(s)] for s in (0.3, 0, 0.1, 0))) == [
        0.3,
        0,
        0.1,
        0,
    ]


def test_shared_data_reaches_each_worker_once_and_again_after_a_miss(launcher):
    weights = np.ones(100_000)
    shared = launcher.share(weights)
    assert launcher.map(np.sum, numbered([[shared]] * 100)) == [100_000] * 100
    assert launcher.bytes_sent < 8 * weights.nbytes  # a worker that starts late misses a few times

    launcher.map(abs, numbered([launcher.share(i)] for i in range(8 * worker.CACHED)))
    launcher.close()  # new workers have empty caches
    assert launcher.result(launcher.submit("again", np.sum, shared)) == 100_000


def test_results_are_remembered_by_the_task_and_not_by_its_label(launcher):
    launcher.remembered = {}
    assert launcher.map(abs, [("same", (-1,))]) + launcher.map(abs, [("same", (-2,))]) == [1, 2]
    assert launcher.map(abs, [("other", (-2,))]) == [2]
    assert launcher.tasks_done == 2


def test_workers_use_one_thread(launcher):
    assert launcher.map(os.getenv, numbered([["OPENBLAS_NUM_THREADS"]])) == ["1"]


def test_a_users_executor_is_a_launcher(project):
    own = ["launcher=executor", "launcher._target_=mine.threads", "launcher.workers=3"]
    assert outcome(train(*POINT, *own, "run_dir=own").dir) == outcome(train(*POINT).dir)
    assert (project / "executor.log").read_text() == "3 worker"
    with pytest.raises(InputError, match=r"launcher\.size: threads takes no such key"):
        train(*POINT, *own, "launcher.size=2")
