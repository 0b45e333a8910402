"""PPO's use of a round, for one agent or a team: advantages first, and then epochs of updates."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from rlbench.algos import learning
from rlbench.algos.gradient.diagnostics import mean_and_variance, saturated_share
from rlbench.algos.gradient.learner import GradientLearner, check_loss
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
    def observation_values(self, rollout: RolloutBatch) -> np.ndarray:
        """Return the critic's values of a round's observations, with a column for each agent."""
        lengths = rollout.lengths + 1
        values = np.empty((lengths.sum(), rollout.outcomes.acting.shape[1]), np.float32)
        order = np.random.default_rng(0)  # It has no bearing on the values.
        for selection in split(lengths, self.settings.batch_size, self.recurrent, order):
            values[selection.rows] = self.values(self.inputs(rollout, selection))
        return values

    def estimate(self, rollout: RolloutBatch) -> Estimates:
        """Return the critic's values of a round's steps, and the advantages that follow."""
        values = self.observation_values(rollout)
        rows = rollout.observation_rows()
        return estimate(
            rollout.outcomes,
            rollout.lengths,
            values.take(rows, axis=0),
            values.take(rows + 1, axis=0),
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

    def _go_over(
        self,
        rollout: RolloutBatch,
        estimates: Estimates,
        rate: float,
        rng: np.random.Generator,
        pause: Callable[[], None],
    ) -> None:
        """Make one update for each minibatch of each epoch."""
        # For a loss that asks for them, the targets are the networks that played.
        self.networks.target_weights.copy_(self.networks.weights)
        self.networks.move_targets(1.0)
        columns = step_columns(rollout, estimates)
        held: list[nn.Module] = [] if self.actor_rate_share() else self.networks.online[:1]
        with self.networks.training(int(rng.integers(2**63)), held):
            for _ in range(self.settings.epochs):
                for batch in self._minibatches(rollout, columns, rng):
                    norm = self.update(batch, rate)
                    pause()
                self._log_gradient_norms(norm)

    def _minibatches(
        self, rollout: RolloutBatch, columns: list[np.ndarray], rng: np.random.Generator
    ) -> Iterator[Minibatch]:
        """Yield one epoch's minibatches, but for any in which nobody acted."""
        selections = list(split(rollout.lengths, self.settings.batch_size, self.recurrent, rng))
        order = np.concatenate([steps.rows for steps in selections])
        shuffled = [self.method.tensor(column.take(order, axis=0)) for column in columns]
        observation_rows = rollout.observation_rows()[order]
        acting_agents = rollout.outcomes.acting[order].sum(axis=1).tolist()

        start = 0
        for steps in selections:
            part = slice(start, start + len(steps.rows))
            start = part.stop
            if any(acting_agents[part]):
                seen = Selection(observation_rows[part], steps.pieces, steps.lengths)
                yield Minibatch(self.inputs(rollout, seen), *[own[part] for own in shuffled])

    def update(self, batch: Minibatch, rate: float) -> float:
        """Take one step of Adam. Return the gradient's length before it was clipped."""
        method = self.method
        adams = self.networks.adams
        reached = differentiate(check_loss(method.loss(batch), method.loss), adams)
        norm = self.networks.clip_gradient(self.settings.max_gradient_norm)
        for adam in reached:
            adam.step(rate * self.actor_rate_share() if adam is adams[0] else rate)
        return norm

    def _log_gradient_norms(self, norm: float) -> None:
        """Log the actor's and the critic's parts of the last gradient, whose length was `norm`."""
        clipped_by = max(norm / self.settings.max_gradient_norm, 1.0)
        for role, adam in zip(("actor", "critic"), self.networks.adams, strict=False):
            self.method.log(f"{role}_gradient_norm", clipped_by * adam.gradient_norm())

    def _diagnostics(self, rollout: RolloutBatch, estimates: Estimates) -> dict[str, float]:
        columns = estimates.values, estimates.returns, estimates.realised
        values, returns, realised = rollout.outcomes.of_acting(*columns)
        metrics = critic_metrics(values, returns, realised, self.reward_scale)
        if (drawn := self.bounded_actions(rollout)).size:
            metrics["saturated_actions"] = saturated_share(np.tanh(drawn))
        return metrics


def step_columns(rollout: RolloutBatch, estimates: Estimates) -> list[np.ndarray]:
    """Return a whole round's columns of a `Minibatch`, from `actions` on."""
    mean, variance = mean_and_variance(*rollout.outcomes.of_acting(estimates.advantages))
    advantages = (estimates.advantages - mean) / (math.sqrt(variance) + 1e-8)
    shape = rollout.log_probs.shape  # A single agent has no axis for agents there.
    masks = [rollout.allowed] if rollout.allowed.size else []
    return [
        rollout.actions,
        rollout.log_probs,
        advantages.reshape(shape),
        estimates.returns.reshape(shape),
        *masks,
    ]
