"""DQN (Mnih et al. 2015), with double targets (van Hasselt et al. 2016) and a duelling head (Wang
et al. 2016) as options.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.modules import Initialiser
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.agent import AgentLearner
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.dqn import CompiledDQN
from rlbench.algos.off_policy.exploration import EpsilonGreedy
from rlbench.algos.off_policy.learner import Order
from rlbench.algos.off_policy.settings import TransitionSettings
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


class DQN(AgentLearner):
    """One network gives each action's value, and regresses on a periodic copy of itself."""

    EXPLORER = EpsilonGreedy
    settings: DQNSettings

    def learn(self, batch: Batch, rng: np.random.Generator) -> Fit:
        fit: Fit = (self.compiled or self).q_gradient(batch)
        self.adam.step(self.settings.learning_rate)
        if self.updates % self.settings.target_every == 0:
            self.networks.move_targets(1.0)
        return fit

    def q_values(self, outputs: Tensor) -> Tensor:
        """A duelling head's last output is V, and Q = V + A - mean A. A policy needs only A."""
        if not self.settings.duelling:
            return outputs
        advantages, value = outputs[:, :-1], outputs[:, -1:]
        return value + advantages - advantages.mean(1, keepdim=True)

    @torch.no_grad()
    def td_target(self, batch: Batch) -> Tensor:
        """y = r + γ Q'(s', a'). The best allowed a' is chosen by Q', or in double DQN by Q."""
        later = self.q_values(self.networks.targets[0](batch.next_inputs))
        judged = self.q_values(self.network(batch.next_inputs)) if self.settings.double else later
        best = judged.masked_fill(~batch.next_allowed, -torch.inf).argmax(1, keepdim=True)
        target: Tensor = batch.returns + batch.discounts * later.gather(1, best)[:, 0]
        return target

    def q_gradient(self, batch: Batch) -> Fit:
        """Of the Huber loss, which is the paper's clipping of the error."""
        values = self.q_values(self.network(batch.inputs)).gather(1, batch.actions[:, None])[:, 0]
        target = self.td_target(batch)
        losses = huber_loss(values, target, reduction="none", delta=self.settings.huber_delta)
        self.adam.differentiate((batch.weights * losses).mean())
        return Fit(values, (values - target).abs())

    @classmethod
    def extra_outputs(cls, setup: Setup, settings: DQNSettings) -> int:
        return int(settings.duelling)

    def build(self, draw: Initialiser) -> Networks:
        self.network = self.model.actor(draw)
        networks = Networks([[self.network]], self.setup.device)
        (self.adam,), self._start = networks.adams, networks.first_weights()
        return networks

    def compile(self) -> CompiledDQN:
        own = self.settings
        return CompiledDQN(self.networks, own.double, own.duelling, own.huber_delta)

    def acting_weights(self) -> np.ndarray:
        """With no actor to hold, a saved policy plays on while its copy turns into values."""
        held = self.adam.steps < 2 * self.hold_updates
        return self._start if held else super().acting_weights()

    def noise(self, random_share: float) -> tuple[float, ...]:
        settings = self.settings
        done = min(self.statistics.moments.samples / settings.epsilon_steps, 1.0)
        start = settings.epsilon_end if self.hold_updates else settings.epsilon_start
        epsilon = start + done * (settings.epsilon_end - start)
        return max(random_share, epsilon), settings.epsilon_repeat

    def round_metrics(self, order: Order) -> dict[str, float]:
        return {"epsilon": order["noise"][0]}
