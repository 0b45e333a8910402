"""Hogwild (Niu et al. 2011): workers update one shared model through one Adam, without locks.

Each worker has its own replay and target networks. It runs on one machine, and no two runs are
the same. A worker is a pool of one process, and the model is a file that all of them map.
"""

import functools
import tempfile
from collections import deque
from typing import Any, cast

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.off_policy.experience import gather
from rlbench.algos.off_policy.learner import SharedLearner
from rlbench.algos.off_policy.rounds import actors_seeds, prefixed
from rlbench.algos.off_policy.settings import OffPolicySettings, learner_class
from rlbench.algos.off_policy.trainer import Trainer
from rlbench.errors import RunError
from rlbench.launchers import multiprocess
from rlbench.launchers.launcher import Launcher, Pool, Task
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, training_metrics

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
        self.in_flight.popleft()
        for experience in experiences:
            self.learner.observe(experience)
        metrics = learned[0] | {"updates": sum(own.get("updates", 0) for own in learned)}
        self.learner.review(metrics, self.context.warn)
        return training_metrics(Episodes.join(played)) | prefixed(metrics)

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
                own = (seeding.derive(self.setup.seed, "worker", index), self.saved[index])
                arguments = (self.setup, self.settings, file.name, *own)
                tasks.append(worker.submit("Starting a worker", _attach, *arguments))
            self._results(tasks)

    def _launch(self) -> None:
        parts = actors_seeds(self.context, self.settings.schedule, self.rounds)
        tasks = [
            worker.submit(label, _round, self.learner.statistics, self.rounds, seeds)
            for worker, (label, seeds) in zip(self.workers, parts, strict=True)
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


_trainer: list[Trainer] = []  # in a worker's process, its own


def _attach(setup: Setup, settings: OffPolicySettings, path: str, seed: int, saved: Any) -> None:
    trainer = Trainer(setup, settings, seed)
    if saved:
        trainer.restore(saved)
    cast(SharedLearner, trainer.learner).work_in(np.memmap(path, np.float32, "r+"))
    _trainer[:] = [trainer]


def _round(statistics: Any, number: int, seeds: np.ndarray) -> Any:
    trainer, learner = _trainer[0], cast(SharedLearner, _trainer[0].learner)
    learner.statistics = statistics
    experience, played = gather(learner.actor(learner.order(number)), seeds)
    # Only the root's statistics decide when the warm-up ends, so that all workers share a support.
    trainer.ingest([experience._replace(summary=None)])
    trainer.train(lambda: None)
    return experience._replace(entries=None), played, trainer.metrics


def _state() -> Any:
    return _trainer[0].state() if _trainer else None
