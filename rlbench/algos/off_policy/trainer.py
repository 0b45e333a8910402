"""A learner with its replay: experience goes in, and updates follow at the replay ratio."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.algos.off_policy.experience import Experience
from rlbench.algos.off_policy.learner import Learner
from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.replay.buffer import Prioritisation, Replay
from rlbench.algos.off_policy.replay.links import Links
from rlbench.algos.off_policy.settings import OffPolicySettings, learner_class


class Trainer:
    """Counts the updates that are due, and draws each one's rows."""

    def __init__(self, setup: Setup, settings: OffPolicySettings, seed: int) -> None:
        """`seed` decides its draws. The networks start from the setup's."""
        self.batch_size, self.schedule, self.seed = settings.batch_size, settings.schedule, seed
        self.learner: Learner = learner_class(settings)(setup, settings)
        priorities = Prioritisation(
            settings.per_alpha, settings.per_beta, settings.per_beta_updates
        )
        self.replay = Replay(settings.replay_size, priorities if settings.per else None)
        self.links = Links()
        self.updates_due = 0.0
        self.newest = 0  # entries of the last round that brought any
        self.metrics: dict[str, float] = {}

    def ingest(self, experiences: Iterable[Experience]) -> None:
        """Take in one round, actor by actor."""
        learner, replay, schedule = self.learner, self.replay, self.schedule
        before = replay.added
        for experience in experiences:
            learner.observe(experience)
            if not (entries := frames.unpacked(experience.entries or {})):
                continue
            self.updates_due += learner.warm * schedule.updates_per_step * len(entries["rewards"])
            if len(replay):  # the first entries are kept whole, so that there is some to draw
                rng = seeding.generator(self.seed, "idle", replay.added, learner.updates)
                entries = learner.select(entries, rng)
            self.links.add(replay, entries)
        self.newest = min(replay.added - before, len(replay)) or self.newest
        if learner.warm and len(replay):
            self.updates_due += schedule.updates_per_round

    @np.errstate(all="ignore")  # The learner's metrics report divergence.
    def train(self, pause: Callable[[], None]) -> None:
        """Do the updates that are due. The state is whole at each `pause`."""
        learner = self.learner
        if self.updates_due >= 1:
            learner.prepare()
        while self.updates_due >= 1:
            pause()
            rng = seeding.generator(self.seed, "updates", learner.updates)
            due = min(int(self.updates_due), learner.UPDATES_PER_PAUSE)
            # With priorities, each update changes what the next one draws.
            at_once = 1 if self.replay.prioritisation else learner.updates_at_once
            for done in range(0, due, at_once):
                count = min(due - done, at_once)
                rows, weights = self._draw(count, rng)
                learner.updates += count
                if (errors := learner.update(self.replay, rows, weights, rng)) is not None:
                    self.replay.prioritise(rows, errors)
                self.updates_due -= count
            self.metrics = learner.metrics()

    def state(self) -> dict[str, Any]:
        return {
            "learner": self.learner.state(),
            "updates": self.learner.updates,
            "replay": self.replay.state(),
            "links": self.links.state(),
            "updates_due": self.updates_due,
            "newest": self.newest,
            "metrics": self.metrics,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.replay.restore(state["replay"])
        self.links.restore(state["links"])
        self.learner.updates, self.updates_due = state["updates"], state["updates_due"]
        self.newest, self.metrics = state["newest"], state["metrics"]

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        if self.schedule.on_policy:
            return self.replay.last_rows(self.newest), None
        return self.replay.draw(count * self.batch_size, rng, self.learner.updates)
