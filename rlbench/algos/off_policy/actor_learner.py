"""Actors collect on the launcher while the learner updates, and still every run is the same.

Three things make it so: a round is played by the policy of exactly `lag` iterations earlier,
rounds enter the replay in order, and the replay ratio is fixed.
"""

from collections import deque
from typing import Any

from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.learner import Order
from rlbench.algos.off_policy.rounds import make_rounds, prefixed
from rlbench.algos.off_policy.settings import OffPolicySettings
from rlbench.algos.off_policy.trainer import Trainer
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import round_metrics


class ActorLearner:
    """An iteration takes in one round, and does the updates that it makes due."""

    def __init__(self, context: Context, settings: OffPolicySettings) -> None:
        self.context = context
        self.lag = settings.schedule.lag
        self.trainer = Trainer(context.setup, settings, context.setup.seed)
        self.learner = self.trainer.learner
        self.rounds = make_rounds(context, settings.schedule)
        self.ordered = 0  # rounds so far
        self.orders: deque[Order] = deque()  # of the rounds that are yet to be taken in
        self.started: deque[Any] = deque()  # the first of those, which the launcher has
        self.collected: dict[str, Any] | None = None  # this iteration's metrics, once it has them

    def step(self) -> dict[str, Any]:
        if self.collected is None:
            while len(self.orders) <= self.lag:
                self.orders.append({"number": self.ordered} | self.learner.order(self.ordered))
                self.ordered += 1
            self._start_rounds()
            self.collected = self._take_in_round()
            self._start_rounds()

        self.trainer.train(self._between_updates)
        self.learner.review(self.trainer.metrics, self.context.warn)
        collected, self.collected = self.collected, None
        return collected | prefixed(self.trainer.metrics)

    def policy(self) -> PolicyData:
        return self.learner.policy()

    def state(self) -> dict[str, Any]:
        return {
            "trainer": self.trainer.state(),
            "lanes": self.rounds.state(),
            "rounds": self.ordered,
            "in_flight": list(self.orders),
            "collected": self.collected,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.trainer.restore(state["trainer"])
        self.rounds.restore(state["lanes"])
        self.ordered = state["rounds"]
        self.orders = deque(state["in_flight"])
        self.collected = state["collected"]

    def _start_rounds(self) -> None:
        """Hand out the rounds that are ordered, as far as they need not wait for one another."""
        while len(self.started) < len(self.orders) and (self.rounds.overlap or not self.started):
            order = self.orders[len(self.started)]
            self.started.append(self.rounds.start(order["number"], self.learner.actor(order)))

    def _take_in_round(self) -> dict[str, Any]:
        experiences, episodes = self.rounds.finish(self.started[0])
        self.started.popleft()
        order = self.orders.popleft()
        experiences += self.learner.demonstrations(order)
        self.trainer.ingest(experiences)
        steps = sum(experience.steps for experience in experiences)
        return round_metrics(episodes, steps) | prefixed(self.learner.round_metrics(order))

    def _between_updates(self) -> None:
        self.context.launcher.keep_busy()
        self.context.pause("", 0.0)
