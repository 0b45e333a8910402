"""A learner with its replay: steps go in, and are paid for with updates at a fixed ratio."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.critics import Categorical, Scalar
from rlbench.algos.off_policy.goals import make_hindsight
from rlbench.algos.off_policy.learner import Learner
from rlbench.algos.off_policy.replay.transitions import Transitions, transitions
from rlbench.algos.off_policy.scales import Scales
from rlbench.policies.normaliser import normalise

if TYPE_CHECKING:
    from rlbench.algos.off_policy.settings import DDPGSettings

UPDATES_PER_PAUSE = 64


class Trainer:
    def __init__(self, context: Context, settings: "DDPGSettings", memory: np.ndarray) -> None:
        self.settings, self.seed = settings, context.seed
        self.learner = Learner(
            settings, context.model.describe(context.info), memory, context.device
        )
        self.replay = settings.make_replay()
        self.hindsight = (
            make_hindsight(context.env, context.info, settings.her_share) if settings.her else None
        )
        self.owed = 0.0  # updates
        self.metrics: dict[str, float] = {}

    def ingest(self, steps: dict[str, np.ndarray], learn: bool) -> None:
        self.owed += learn * self.settings.updates_per_step * len(steps["rewards"])
        if self.hindsight and self.settings.her_keep_idle < 1 and len(self.replay):
            rng = seeding.generator(self.seed, "idle", self.replay.added, self.learner.updates)
            steps = self.hindsight.thinned(steps, self.settings.her_keep_idle, rng)
        self.replay.add(steps)

    @torch.no_grad()
    def catch_up(self, scales: Scales, pause: Callable[[], None]) -> None:
        """Do the updates that are owed."""
        settings, learner, replay = self.settings, self.learner, self.replay
        if self.owed < 1:
            return
        learner.head = Scalar(settings.value_min, settings.value_max)
        if settings.critic == "categorical":
            learner.head = Categorical(*scales.support(), settings.atoms, learner.device)
        scaling = scales.arrays()
        while self.owed >= 1:
            pause()
            rng = seeding.generator(self.seed, "updates", learner.updates)
            for _ in range(min(int(self.owed), UPDATES_PER_PAUSE)):
                rows, weights = replay.draw(settings.batch_size, rng, learner.updates)
                batch = transitions(
                    replay, rows, settings.n_step, settings.gamma, self.hindsight, rng
                )
                errors = learner.update(_normalised(batch, scaling), weights, rng)
                if errors is not None:
                    replay.prioritise(rows, errors)
                self.owed -= 1
            self.metrics = learner.metrics() | {"updates": learner.updates}

    def state(self) -> dict[str, Any]:
        """All but the learner's memory."""
        return {
            "targets": self.learner.target_weights.cpu().numpy(),
            "updates": self.learner.updates,
            "replay": self.replay.state(),
            "owed": self.owed,
            "metrics": self.metrics,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.target_weights.copy_(torch.from_numpy(state["targets"]))
        self.learner.updates, self.owed = state["updates"], state["owed"]
        self.replay.restore(state["replay"])
        self.metrics = state["metrics"]


def _normalised(batch: Transitions, scaling: dict[str, np.ndarray]) -> Transitions:
    if not scaling:
        return batch
    statistics = scaling["input_mean"], scaling["input_scale"]
    return batch._replace(
        inputs=normalise(batch.inputs, *statistics),
        next_inputs=normalise(batch.next_inputs, *statistics),
    )
