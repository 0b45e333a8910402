"""Hogwild (Niu et al. 2011): workers update one shared model through one Adam, without locks.

Each worker has its own replay and target networks. It runs on one machine, and no two runs are
the same. A worker is a pool of one process, and the model is a file that all of them map.
"""

import dataclasses
import functools
import os
import tempfile
from collections import deque
from typing import Any, cast

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.off_policy.learner import SharedLearner
from rlbench.algos.off_policy.rounds import make_rounds, prefixed
from rlbench.algos.off_policy.settings import OffPolicySettings, learner_class
from rlbench.algos.off_policy.trainer import Trainer
from rlbench.errors import RunError
from rlbench.launchers import local, multiprocess
from rlbench.launchers.launcher import Launcher, Pool, Task
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, round_metrics

QUEUED = 2  # rounds per worker, so that they go on while the root validates


class Hogwild:
    """An iteration is one round of every worker. The root's learner only watches the model."""

    def __init__(self, context: Context, settings: OffPolicySettings) -> None:
        context.warn("algo.topology=hogwild is not reproducible, and uses this machine only.")
        self.context, self.settings = context, settings
        self.setup = context.setup
        self.learner: SharedLearner = learner_class(settings)(self.setup, settings)
        self.rounds = 0  # that have been handed out
        self.workers: list[Launcher] = []
        self.in_flight: deque[list[Task]] = deque()
        self.saved: list[Any] = [None] * settings.schedule.hogwild_workers  # as last seen

    def step(self) -> dict[str, Any]:
        if not self.workers:
            self._start()
        while len(self.in_flight) < QUEUED:
            self._launch()
        experiences, played, learned = zip(*self._results(self.in_flight[0]), strict=True)
        steps = sum(experience.steps for experience in experiences)
        self.in_flight.popleft()
        for experience in experiences:
            self.learner.observe(experience)
        metrics = learned[0] | {"updates": sum(own.get("updates", 0) for own in learned)}
        self.learner.review(metrics, self.context.warn)
        return round_metrics(Episodes.join(played), steps) | prefixed(metrics)

    def policy(self) -> PolicyData:
        return self.learner.policy()

    def state(self) -> dict[str, Any]:
        try:
            for index, worker in enumerate(self.workers):
                worker.on_wait = lambda: None  # this may be the save that a signal asked for
                self.saved[index] = worker.result(worker.submit("Saving a worker", _state))
        except RunError:
            pass  # a worker has failed: the model is safe, and so is its replay as last saved
        return {"learner": self.learner.state(), "workers": self.saved, "rounds": self.rounds}

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.saved, self.rounds = state["workers"], state["rounds"]

    def _start(self) -> None:
        pool = Pool(functools.partial(multiprocess.start, 1), multiprocess.stop, workers=1)
        self.workers = [Launcher(pool, self.context.launcher.folder) for _ in self.saved]
        for worker in self.workers:
            self.context.on_close(worker.close)
        with tempfile.NamedTemporaryFile(prefix="rlbench-") as file:  # the maps outlive its name
            self.learner.shared_vector().tofile(file.name)
            self.learner.work_in(np.memmap(file.name, np.float32, "r+"))
            tasks = []
            for index, worker in enumerate(self.workers):
                arguments = (self.setup, self.settings, file.name, index, self.saved[index])
                tasks.append(worker.submit("Starting a worker", _attach, *arguments))
            self._results(tasks)

    def _launch(self) -> None:
        label = f"Round {self.rounds + 1} of a worker"
        tasks = [
            worker.submit(label, _round, self.learner.statistics, self.rounds)
            for worker in self.workers
        ]
        self.in_flight.append(tasks)
        self.rounds += 1

    def _results(self, tasks: list[Task]) -> list[Any]:
        results = []
        for worker, task in zip(self.workers, tasks, strict=True):
            while not task.result:
                worker.poll()
                self.context.pause("", 0.0)
            results.append(task.result[0])
        return results


class _Worker:
    """What one of Hogwild's processes holds: a trainer on the shared model, and its own lanes."""

    def __init__(self, setup: Setup, settings: OffPolicySettings, index: int) -> None:
        seed = seeding.derive(setup.seed, "worker", index)
        self.trainer = Trainer(setup, settings, seed)
        self.learner = cast(SharedLearner, self.trainer.learner)
        here = Launcher(local.pool(), os.getcwd())
        context = Context(dataclasses.replace(setup, seed=seed), here)
        self.rounds = make_rounds(context, settings.schedule._replace(actors=1), index)


_worker: list[_Worker] = []  # in a worker's process, itself


def _attach(setup: Setup, settings: OffPolicySettings, path: str, index: int, saved: Any) -> None:
    worker = _Worker(setup, settings, index)
    if saved:
        worker.trainer.restore(saved)
        worker.rounds.restore(saved["lanes"])
    worker.learner.work_in(np.memmap(path, np.float32, "r+"))
    _worker[:] = [worker]


def _round(statistics: Any, number: int) -> Any:
    [worker] = _worker
    worker.learner.statistics = statistics
    actor = worker.learner.actor(worker.learner.order(number))
    [experience], played = worker.rounds.finish(worker.rounds.start(number, actor))
    # Only the root's statistics decide when the warm-up ends, so that all workers share a support.
    worker.trainer.ingest([experience._replace(summary=None)])
    worker.trainer.train(lambda: None)
    return experience._replace(entries=None), played, worker.trainer.metrics


def _state() -> Any:
    if not _worker:
        return None
    [worker] = _worker
    return worker.trainer.state() | {"lanes": worker.rounds.state()}
