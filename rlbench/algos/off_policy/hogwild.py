"""Hogwild (Niu et al. 2011): workers update one shared model through one Adam, without locks.

Each worker has its own replay and target networks. It runs on one machine, and no two runs are
the same. A worker is a pool of one process, and the model is a file that all of them map.
"""

import dataclasses
import functools
import tempfile
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.actor import Noise, collect
from rlbench.algos.off_policy.scales import Evidence, Scales
from rlbench.algos.off_policy.topology import Topology
from rlbench.algos.off_policy.trainer import Trainer
from rlbench.errors import RunError
from rlbench.launchers import multiprocess
from rlbench.launchers.launcher import Launcher, Pool, Task
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import task_label, training_metrics
from rlbench.rollout.play import Episodes, Rules

if TYPE_CHECKING:
    from rlbench.algos.off_policy.settings import DDPGSettings

QUEUED = 2  # rounds per worker, so that they go on while the root validates


class Hogwild(Topology):
    def __init__(self, context: Context, settings: "DDPGSettings") -> None:
        super().__init__(context, settings)
        context.warn("algo.topology=hogwild is not reproducible, and uses this machine only.")
        self.workers: list[Launcher] = []
        self.in_flight: deque[list[Task]] = deque()
        self.saved: list[Any] = [None] * settings.actors  # each worker's state, as last seen

    def step(self) -> dict[str, Any]:
        if not self.workers:
            self._start()
        while len(self.in_flight) < QUEUED:
            order = (self.base, self.scales, self.noise(), self.rules)
            self.in_flight.append(
                [
                    worker.submit(
                        task_label(f"round {self.rounds + 1}", i, seeds), _round, *order, seeds
                    )
                    for i, (worker, seeds) in enumerate(
                        zip(self.workers, self.seeds(self.rounds), strict=True)
                    )
                ]
            )
            self.rounds += 1
        played, evidence, learned = zip(*self._results(self.in_flight[0]), strict=True)
        self.in_flight.popleft()
        for part in filter(None, evidence):
            self.scales.observe(part)
        updates = {"updates": sum(metrics.get("updates", 0) for metrics in learned)}
        return training_metrics(Episodes.join(played)) | self.report(learned[0] | updates)

    def policy(self) -> PolicyData:
        return self.policy_with(np.asarray(self.memory[: self.actor_size]))

    def state(self) -> dict[str, Any]:
        try:
            for index, worker in enumerate(self.workers):
                worker.on_wait = lambda: None  # this may be the save that a signal asked for
                self.saved[index] = worker.result(worker.submit("Saving a worker", _state))
        except RunError:
            pass  # a worker has failed: the model is safe, and so is its replay as last saved
        memory, scales = np.array(self.memory), self.scales.state()
        return {"memory": memory, "workers": self.saved, "scales": scales, "rounds": self.rounds}

    def restore(self, state: dict[str, Any]) -> None:
        self.memory[:], self.saved, self.rounds = state["memory"], state["workers"], state["rounds"]
        self.scales.restore(state["scales"])

    def _start(self) -> None:
        context = self.context
        pool = Pool(functools.partial(multiprocess.start, 1), multiprocess.stop, workers=1)
        self.workers = [Launcher(pool, context.launcher.folder) for _ in self.saved]
        for worker in self.workers:
            context.on_close(worker.close)
        with tempfile.NamedTemporaryFile(prefix="rlbench-") as file:  # the maps outlive its name
            self.memory.tofile(file.name)
            self.memory = np.memmap(file.name, np.float32, "r+")
            tasks = []
            for index, worker in enumerate(self.workers):
                seed = seeding.derive(context.seed, "worker", index)
                own = Context(seed, "cpu", context.env, context.info, context.model, None)  # type: ignore[arg-type]
                arguments = (own, self.settings, file.name, self.saved[index])
                tasks.append(worker.submit("Starting a worker", _attach, *arguments))
            self._results(tasks)

    def _results(self, tasks: list[Task]) -> list[Any]:
        results = []
        for worker, task in zip(self.workers, tasks, strict=True):
            while not task.result:
                worker.poll()
                self.context.pause("", 0.0)
            results.append(task.result[0])
        return results


@dataclasses.dataclass
class _Worker:
    context: Context
    trainer: Trainer


_worker: list[_Worker] = []  # in a worker's process, itself


def _attach(context: Context, settings: "DDPGSettings", path: str, saved: Any) -> None:
    trainer = Trainer(context, settings, np.memmap(path, np.float32, "r+"))
    if saved:
        trainer.restore(saved)
    _worker[:] = [_Worker(context, trainer)]


def _round(base: PolicyData, scales: Scales, noise: Noise, rules: Rules, seeds: np.ndarray) -> Any:
    context, trainer = _worker[0].context, _worker[0].trainer
    actor = trainer.learner.actor.flat.numpy()[None].copy()
    policy = base.holding(parameters=actor, **scales.arrays())
    steps, played = collect(context.env, policy, noise, rules, seeds)
    if steps:
        trainer.ingest(steps, learn=scales.ready)
        trainer.catch_up(scales, lambda: None)
    return played, steps and Evidence.of(steps, trainer.settings.gamma), trainer.metrics


def _state() -> Any:
    return _worker[0].trainer.state() if _worker else None
