"""PPO's use of a round, for one agent or a team: advantages first, and then epochs of updates."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from rlbench.algos import learning
from rlbench.algos.gradient.diagnostics import saturated_share
from rlbench.algos.gradient.learner import GradientLearner
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.gradient.weights import differentiate
from rlbench.algos.on_policy.advantages import Estimates, critic_metrics, estimate
from rlbench.algos.on_policy.learner import Learner
from rlbench.algos.on_policy.ppo import Minibatch
from rlbench.algos.on_policy.rollout_batch import RolloutBatch, Selection, split
from rlbench.algos.on_policy.settings import EpochSettings


class EpochLearner(Learner):
    """Goes over each round with the loss of `method`, and keeps rewards in the critic's units.

    A subclass knows what its agents see and how they play. Each of its actors' digests is a
    `RolloutBatch`, and the statistics of the observations in it.
    """

    def __init__(self, method: GradientLearner, settings: EpochSettings, recurrent: bool) -> None:
        self.method: Any = method
        self.networks = method.networks
        self.settings = settings
        self.recurrent = recurrent
        self.reward_scale = RewardScale(settings.gamma, settings.scale_rewards)
        self.steps = 0
        self.rounds = 0

    @abstractmethod
    def add_statistics(self, statistics: Any) -> None:
        """Take in one actor's statistics of its observations."""

    @abstractmethod
    def inputs(self, rollout: RolloutBatch, selection: Selection) -> Any:
        """Return the networks' inputs for some rows of `rollout.observations`."""

    @abstractmethod
    def values(self, inputs: Any) -> np.ndarray:
        """Return the critic's values, with a column for each agent."""

    @abstractmethod
    def bounded_actions(self, rollout: RolloutBatch) -> np.ndarray:
        """Return the numbers of a round's actions that go through a tanh, as they were drawn."""

    def actor_rate_share(self) -> float:
        """Return the share of the learning rate that the actor gets in this round."""
        return 1.0

    @np.errstate(all="ignore")  # Divergence is reported below.
    def learn(
        self, digests: list[Any], rng: np.random.Generator, pause: Callable[[], None]
    ) -> dict[str, float]:
        rollout = RolloutBatch.join([batch for batch, _ in digests])
        rate = self.settings.rate_after(self.steps)
        self.steps += len(rollout.actions)
        self.rounds += 1
        if not rollout.outcomes.acting.any():
            return {}

        # The statistics move first, so that the saved policy has the inputs that it learned on.
        for _, statistics in digests:
            if statistics is not None:
                self.add_statistics(statistics)
        rollout.outcomes.report_to(self.reward_scale)
        estimates = self.estimate(rollout)
        self._go_over(rollout, estimates, rate, rng, pause)

        metrics = self.method.take_logged() | self._diagnostics(rollout, estimates)
        # A user's loss may leave out PPO's own terms, but a gradient there always is.
        checked = ("policy_loss", "value_loss", "actor_gradient_norm", "critic_gradient_norm")
        learning.check_finite(sum(metrics.get(name, 0) for name in checked), "algo.learning_rate")
        return metrics

    @torch.no_grad()
    def estimate(self, rollout: RolloutBatch) -> Estimates:
        """Return the critic's values of a round's steps, and the advantages that follow."""
        lengths = rollout.lengths + 1
        values = np.empty((lengths.sum(), rollout.outcomes.acting.shape[1]), np.float32)
        order = np.random.default_rng(0)  # It has no bearing on the values.
        for selection in split(lengths, self.settings.batch_size, self.recurrent, order):
            values[selection.rows] = self.values(self.inputs(rollout, selection))

        rows = rollout.observation_rows()
        return estimate(
            rollout.outcomes,
            rollout.lengths,
            values[rows],
            values[rows + 1],
            self.reward_scale,
            self.settings.gae_lambda,
        )

    def state(self) -> dict[str, Any]:
        return {
            "networks": self.networks.state() | {"targets": None},
            "rewards": self.reward_scale.state(),
            "steps": self.steps,
            "rounds": self.rounds,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.restore(state["networks"])
        self.reward_scale.restore(state["rewards"])
        self.steps = state["steps"]
        self.rounds = state["rounds"]

    def prepared(self, array: np.ndarray) -> Any:
        """Return an array as the loss takes it: as a tensor, unless the twin stands in."""
        return array if self.method.compiled_twin else self.method.tensor(array)

    def _go_over(
        self,
        rollout: RolloutBatch,
        estimates: Estimates,
        rate: float,
        rng: np.random.Generator,
        pause: Callable[[], None],
    ) -> None:
        settings = self.settings
        acting = rollout.outcomes.acting
        everyone_acts = acting.all()
        counted = estimates.advantages[acting]
        advantages = (estimates.advantages - counted.mean()) / (counted.std() + 1e-8)
        columns = [
            rollout.actions,
            rollout.log_probs,
            advantages.reshape(rollout.log_probs.shape),
            estimates.returns.reshape(rollout.log_probs.shape),
        ]
        if rollout.allowed.size:
            columns.append(rollout.allowed)
        observation_rows = rollout.observation_rows()

        # For a loss that asks for them, the targets are the networks that played.
        self.networks.target_weights.copy_(self.networks.weights)
        self.networks.move_targets(1.0)
        held: list[nn.Module] = [] if self.actor_rate_share() else self.networks.online[:1]
        with self.networks.training(int(rng.integers(2**63)), held):
            for _ in range(settings.epochs):
                for selection in split(rollout.lengths, settings.batch_size, self.recurrent, rng):
                    if not everyone_acts and not acting[selection.rows].any():
                        continue
                    seen = selection._replace(rows=observation_rows[selection.rows])
                    taken = [self.prepared(own.take(selection.rows, axis=0)) for own in columns]
                    self._update(Minibatch(self.inputs(rollout, seen), *taken), rate)
                    pause()

    def _update(self, batch: Minibatch, rate: float) -> None:
        method = self.method
        adams = self.networks.adams
        if method.compiled_twin:
            method.compiled_twin.gradient(batch)
            reached = adams
        else:
            reached = differentiate(method.loss(batch), adams)
        for role, adam in zip(("actor", "critic"), adams, strict=False):
            method.log(f"{role}_gradient_norm", adam.gradient_norm())
        self.networks.clip_gradient(self.settings.max_gradient_norm)
        for adam in reached:
            adam.step(rate * self.actor_rate_share() if adam is adams[0] else rate)

    def _diagnostics(self, rollout: RolloutBatch, estimates: Estimates) -> dict[str, float]:
        acting = rollout.outcomes.acting
        metrics = critic_metrics(
            estimates.values[acting],
            estimates.returns[acting],
            estimates.realised[acting],
            self.reward_scale,
        )
        if (drawn := self.bounded_actions(rollout)).size:
            metrics["saturated_actions"] = saturated_share(np.tanh(drawn))
        return metrics
