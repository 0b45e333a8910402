"""DQN (Mnih et al. 2015).

Double targets (van Hasselt et al. 2016) and a duelling head (Wang et al. 2016) are options.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from rlbench.algos.algorithm import Setup
from rlbench.algos.off_policy.base import ReplayLearner
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.dqn import CompiledDQN
from rlbench.algos.off_policy.exploration import EpsilonGreedy
from rlbench.algos.off_policy.heads import scalar_fit
from rlbench.algos.off_policy.settings import TransitionSettings
from rlbench.policies.policy import PolicyData
from rlbench.settings import Count, Positive, Share


@dataclass(frozen=True, kw_only=True)
class DQNSettings(TransitionSettings):
    """The keys of conf/algo/dqn.yaml."""

    ACTIONS = "discrete"

    double: bool
    duelling: bool
    target_every: Count
    huber_delta: Positive
    epsilon_start: Share
    epsilon_end: Share
    epsilon_steps: Count
    epsilon_repeat: Count

    def idle_keys(self, fine_tuning: bool) -> dict[str, str]:
        idle = super().idle_keys(fine_tuning)
        if fine_tuning and self.hold_updates:
            cause = "a policy from model.init_from explores at algo.epsilon_end from the start"
            idle |= dict.fromkeys(("epsilon_start", "epsilon_steps"), cause)
        return idle


class DQN(ReplayLearner):
    """DQN: one network gives each action's value, and regresses on a periodic copy of itself.

    Subclass it to change `target` or `loss`. Each takes a `Batch`. The target has one value for
    each row, and the loss is a tensor of one number.

    Attributes:
        settings: The keys of `algo`.
        updates: The number of updates so far, including the one in progress.
        rng: The seeded NumPy generator of the update in progress.
        network: The network from inputs to the outputs that `q_values` takes.
    """

    EXPLORER = EpsilonGreedy
    TWIN = CompiledDQN

    settings: DQNSettings

    def __init__(self, setup: Setup, settings: DQNSettings) -> None:
        super().__init__(setup, settings)
        self.network = self.policy_model.actor(self._initialiser)

    def target(self, batch: Batch[Tensor]) -> Tensor:
        """Return y = R + γⁿ Q'(s', a'). Q' chooses the best allowed a'; in double DQN, Q does."""
        next_values = self.q_values(self.target_network(batch.next_inputs))
        if self.settings.double:
            actions = self.greedy_actions(batch.next_inputs, batch.next_allowed)
        else:
            actions = best_allowed(next_values, batch.next_allowed)
        return batch.rewards + batch.discounts * next_values.gather(1, actions[:, None])[:, 0]

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return the Huber loss from the target, which is the paper's clipping of the error."""
        target = self._checked_target(batch, (len(batch.inputs),))
        values = self.values(batch.inputs, batch.actions)
        self._fitted = batch, scalar_fit(values, target)
        losses = huber_loss(values, target, reduction="none", delta=self.settings.huber_delta)
        return (batch.weights * losses).mean()

    def q_values(self, outputs: Tensor) -> Tensor:
        """Return every action's value, from a network's outputs.

        A duelling head's last output is V, and Q = V + A - mean A. A policy needs only A.
        """
        if not self.settings.duelling:
            return outputs
        advantages = outputs[:, :-1]
        return outputs[:, -1:] + advantages - advantages.mean(1, keepdim=True)

    def values(self, inputs: Tensor, actions: Tensor) -> Tensor:
        return self.q_values(self.network(inputs)).gather(1, actions[:, None])[:, 0]

    def greedy_actions(self, inputs: Tensor, allowed: Tensor | None = None) -> Tensor:
        return best_allowed(self.q_values(self.network(inputs)), allowed)

    @property
    def target_network(self) -> nn.Module:
        """The network as it was when it was last copied."""
        return self.target_of(self.network)

    def update(self, batch: Batch[Any]) -> Fit:
        fit = self._update_critics(batch, self.loss, self.adam)
        if self.updates % self.settings.target_every == 0:
            self.networks.move_targets(1.0)
        return fit

    @classmethod
    def extra_outputs(cls, setup: Setup, settings: DQNSettings) -> int:
        return int(settings.duelling)

    def network_groups(self) -> list[list[nn.Module]]:
        return [[self.network]]

    def assemble(self) -> None:
        super().assemble()
        self.adam = self.networks.adams[0]
        self._first_policy = super().acting_policy()

    def acting_policy(self) -> PolicyData:
        """With no actor to hold, a saved policy plays on while its copy turns into values."""
        return self._first_policy if self.held() else super().acting_policy()

    def held(self) -> list[nn.Module]:
        return [self.network] if self.adam.steps < 2 * self.fine_tuning.hold else []

    def explorer_arguments(self, random_share: float, steps: int) -> tuple[float, ...]:
        settings = self.settings
        start = settings.epsilon_end if self.fine_tuning.hold else settings.epsilon_start
        epsilon = start + min(steps / settings.epsilon_steps, 1.0) * (settings.epsilon_end - start)
        return max(random_share, epsilon), settings.epsilon_repeat

    def metrics(self) -> dict[str, float]:
        return {"critic_gradient_norm": self.adam.recent_gradient_norm()}

    def _fit(self, batch: Batch[Tensor]) -> Fit:
        target = self._checked_target(batch, (len(batch.inputs),))
        return scalar_fit(self.values(batch.inputs, batch.actions), target)


def best_allowed(values: Tensor, allowed: Tensor | None) -> Tensor:
    """Return the index of each row's highest value, among those that its mask allows."""
    return (values if allowed is None else values.masked_fill(~allowed, -torch.inf)).argmax(1)
