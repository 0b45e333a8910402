"""Actors collect on the launcher while the learner updates, and still every run is the same.

Three things make it so: a round is played by the policy of exactly `lag` iterations earlier,
rounds are taken in in order, and each step pays for a fixed number of updates.
"""

from collections import deque
from typing import TYPE_CHECKING, Any

import torch

from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.actor import Noise, collect
from rlbench.algos.off_policy.scales import Evidence
from rlbench.algos.off_policy.topology import Topology
from rlbench.algos.off_policy.trainer import Trainer
from rlbench.launchers.launcher import Task
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import task_label, training_metrics
from rlbench.rollout.play import Episodes

if TYPE_CHECKING:
    from rlbench.algos.off_policy.settings import DDPGSettings


class ActorLearner(Topology):
    def __init__(self, context: Context, settings: "DDPGSettings") -> None:
        super().__init__(context, settings)
        self.trainer = Trainer(context, settings, self.memory)
        self.in_flight: deque[tuple[dict[str, Any], list[Task]]] = deque()
        self.collected: dict[str, Any] | None = None  # this iteration's metrics, once it has them

    def step(self) -> dict[str, Any]:
        if self.collected is None:
            while len(self.in_flight) <= self.settings.lag:
                order = {
                    "number": self.rounds,
                    "policy": self.policy().arrays,
                    "noise": self.noise(),
                }
                self._launch(order)
                self.rounds += 1
            results = [self.context.launcher.result(task) for task in self.in_flight[0][1]]
            self.in_flight.popleft()
            for steps in (steps for steps, _ in results if steps):
                self.scales.observe(Evidence.of(steps, self.settings.gamma))
                self.trainer.ingest(steps, learn=self.scales.ready)
            self.collected = training_metrics(Episodes.join([played for _, played in results]))
        self.trainer.catch_up(self.scales, self._between_updates)
        collected, self.collected = self.collected, None
        return collected | self.report(self.trainer.metrics)

    def policy(self) -> PolicyData:
        return self.policy_with(self.trainer.learner.actor.flat.cpu().numpy())

    def state(self) -> dict[str, Any]:
        return {
            "memory": self.trainer.learner.memory.cpu().numpy(),
            "trainer": self.trainer.state(),
            "scales": self.scales.state(),
            "rounds": self.rounds,
            "in_flight": [order for order, _ in self.in_flight],
            "collected": self.collected,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.trainer.learner.memory.copy_(torch.from_numpy(state["memory"]))
        self.trainer.restore(state["trainer"])
        self.scales.restore(state["scales"])
        self.rounds, self.collected = state["rounds"], state["collected"]
        for order in state["in_flight"]:
            self._launch(order)

    def _between_updates(self) -> None:
        self.context.launcher.keep_busy()
        self.context.pause("", 0.0)

    def _launch(self, order: dict[str, Any]) -> None:
        policy, name = self.base.holding(**order["policy"]), f"round {order['number'] + 1}"
        arguments = (self.context.env, policy, Noise(*order["noise"]), self.rules)
        tasks = [
            self.context.launcher.submit(task_label(name, actor, seeds), collect, *arguments, seeds)
            for actor, seeds in enumerate(self.seeds(order["number"]))
        ]
        self.in_flight.append((order, tasks))
