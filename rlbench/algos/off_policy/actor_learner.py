"""Actors collect on the launcher while the learner updates, and still every run is the same.

Three things make it so: a round is played by the policy of exactly `lag` iterations earlier,
rounds enter the replay in order, and the replay ratio is fixed.
"""

from collections import deque
from typing import Any

from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.experience import Experience, gather
from rlbench.algos.off_policy.learner import Order
from rlbench.algos.off_policy.rounds import actors_seeds, prefixed
from rlbench.algos.off_policy.settings import OffPolicySettings
from rlbench.algos.off_policy.trainer import Trainer
from rlbench.launchers.launcher import Task
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, training_metrics


class ActorLearner:
    """An iteration takes in one round, and does the updates that it makes due."""

    def __init__(self, context: Context, settings: OffPolicySettings) -> None:
        self.context, self.schedule = context, settings.schedule
        self.trainer = Trainer(context.setup, settings, context.setup.seed)
        self.learner = self.trainer.learner
        self.rounds = 0  # that have been handed out
        self.in_flight: deque[tuple[Order, list[Task]]] = deque()
        self.collected: dict[str, Any] | None = None  # this iteration's metrics, once it has them

    def step(self) -> dict[str, Any]:
        if self.collected is None:
            while len(self.in_flight) <= self.schedule.lag:
                self._launch({"number": self.rounds} | self.learner.order(self.rounds))
                self.rounds += 1
            self.collected = self._take_in_round()
        self.trainer.train(self._between_updates)
        self.learner.review(self.trainer.metrics, self.context.warn)
        collected, self.collected = self.collected, None
        return collected | prefixed(self.trainer.metrics)

    def policy(self) -> PolicyData:
        return self.learner.policy()

    def state(self) -> dict[str, Any]:
        return {
            "trainer": self.trainer.state(),
            "rounds": self.rounds,
            "in_flight": [order for order, _ in self.in_flight],
            "collected": self.collected,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.trainer.restore(state["trainer"])
        self.rounds, self.collected = state["rounds"], state["collected"]
        for order in state["in_flight"]:
            self._launch(order)

    def _launch(self, order: Order) -> None:
        launcher = self.context.launcher
        actor = launcher.share(self.learner.actor(order))
        parts = actors_seeds(self.context, self.schedule, order["number"])
        tasks = [launcher.submit(label, gather, actor, seeds) for label, seeds in parts]
        self.in_flight.append((order, tasks))

    def _take_in_round(self) -> dict[str, Any]:
        order, tasks = self.in_flight[0]
        gathered, played = zip(*map(self.context.launcher.result, tasks), strict=True)
        self.in_flight.popleft()
        experiences = [*map(Experience._make, gathered), *self.learner.demonstrations(order)]
        self.trainer.ingest(experiences)
        steps = {"steps": sum(experience.steps for experience in experiences)}
        metrics = training_metrics(Episodes.join(played)) | steps
        return metrics | prefixed(self.learner.round_metrics(order))

    def _between_updates(self) -> None:
        self.context.launcher.keep_busy()
        self.context.pause("", 0.0)
