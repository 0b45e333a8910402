"""Many runs on one set of workers, since a new process takes seconds to import torch.

As a program under mpiexec, it trains the runs whose overrides it is given as JSON.
"""

import json
import os
import sys
from concurrent.futures import BrokenExecutor

import pytest

from rlbench.launchers import mpi, multiprocess
from rlbench.media import pictures
from tests.helpers import ROOT, finish, running, train


def train_on_ranks(ranks, runs):
    """Train each list of overrides in turn, in one MPI job."""
    words = ["mpiexec", "-n", str(ranks), sys.executable, "-m", __name__, json.dumps(runs)]
    path = os.pathsep.join([str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    with running(words, env=os.environ | {"PYTHONPATH": path}) as process:
        finish(process)


def is_broken(executor):
    try:
        executor.submit(int).result()
    except BrokenExecutor:
        return True
    return False


class StandingWorkers:
    """The processes of `launcher=multiprocess`, kept from one run for the next."""

    def __init__(self):
        self.idle = []

    def train(self, workers, *overrides):
        start, stop = multiprocess.start, multiprocess.stop

        def lend():
            return self.idle.pop() if self.idle else start()

        def take_back(executor, busy):
            if busy or is_broken(executor):
                stop(executor, busy)
            else:
                self.idle.append(executor)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(multiprocess, "start", lend)
            patch.setattr(multiprocess, "stop", take_back)
            return train(*overrides, "launcher=multiprocess", f"launcher.workers={workers}")

    def pid_of_the_first(self):
        """Return the id of the process that the next run will take as its first worker."""
        self.idle = self.idle or [multiprocess.start()]
        return self.idle[-1].submit(os.getpid).result()

    def close(self):
        while self.idle:
            multiprocess.stop(self.idle.pop(), busy=False)


def main():
    pictures.draw = lambda *_: None  # they are no part of a run's outcome, and half of its time
    for overrides in json.loads(sys.argv[1]):
        train(*overrides, "launcher=mpi")
    return 0


if __name__ == "__main__":
    sys.exit(mpi.run_on_root(main))
