"""The update rule of DDPG (Lillicrap et al. 2016) and D4PG (Barth-Maron et al. 2018).

Twin critics, target noise and the delayed actor are those of TD3 (Fujimoto et al. 2018).
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from rlbench import seeding
from rlbench.algos import learning
from rlbench.algos.ddpg.critics import Head
from rlbench.algos.ddpg.networks import Adam, Perceptron, initial_weights, parameter_count
from rlbench.algos.replay.transitions import Transitions

if TYPE_CHECKING:
    from rlbench.algos.ddpg.settings import DDPGSettings

TARGET_NOISE_LIMIT = 0.5


def _widths(settings: "DDPGSettings", network: dict[str, Any]) -> list[list[int]]:
    """Of the actor, then of each critic."""
    inputs, actions = network["inputs"], network["outputs"]
    hidden = network["hidden"] if settings.critic_hidden is None else settings.critic_hidden
    critic = [inputs + actions, *hidden, settings.atoms if settings.critic == "categorical" else 1]
    return [[inputs, *network["hidden"], actions], *[critic] * (1 + settings.twin_critics)]


def initial_memory(settings: "DDPGSettings", network: dict[str, Any], seed: int) -> np.ndarray:
    """All weights, the actor's first, and then both optimisers' state."""
    rng = seeding.generator(seed, "weights")
    weights = np.concatenate([initial_weights(w, rng) for w in _widths(settings, network)])
    return np.concatenate([weights, np.zeros(2 * len(weights) + 2, np.float32)])


class Learner:
    head: Head  # given before the first update, once the scale of values is known

    def __init__(
        self, settings: "DDPGSettings", network: dict[str, Any], memory: np.ndarray, device: str
    ) -> None:
        """On the CPU, learning happens in `memory` itself."""
        self.settings, self.device = settings, device
        widths = _widths(settings, network)
        sizes = [parameter_count(w) for w in widths]
        actor, total = sizes[0], sum(sizes)
        self.memory = torch.from_numpy(memory).to(device)
        self.weights, actor_memory, critic_memory = self.memory.split(
            [total, 2 * actor + 1, 2 * (total - actor) + 1]
        )
        self.target_weights = self.weights.clone()

        def networks(flat: Tensor, learns: bool) -> list[Perceptron]:
            parts = zip(widths, flat.split(sizes), strict=True)
            return [Perceptron(w, network["activation"], part, learns) for w, part in parts]

        self.actor, *self.critics = networks(self.weights, learns=True)
        self.target_actor, *self.target_critics = networks(self.target_weights, learns=False)
        self.actor_adam = Adam(self.weights[:actor], self.actor.parameters, actor_memory)
        critic_parameters = [p for critic in self.critics for p in critic.parameters]
        self.critic_adam = Adam(self.weights[actor:], critic_parameters, critic_memory)
        self.updates = 0

    def update(
        self, batch: Transitions, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        """One step on the critics, and perhaps on the actor. Given weights, returns the errors."""
        settings, head = self.settings, self.head
        inputs, actions, returns, discounts, next_inputs = map(self._tensor, batch)

        target = head.target(self._next_outputs(next_inputs, rng), returns, discounts)
        pair = torch.cat([inputs, actions], dim=1)
        outputs = [critic(pair) for critic in self.critics]
        losses = [head.loss(output, target) for output in outputs]
        loss = sum(losses[1:], losses[0])
        loss = (loss if weights is None else loss * self._tensor(weights)).mean()
        self.critic_adam.descend(loss, settings.learning_rate)

        self.updates += 1
        if self.updates % settings.actor_every == 0:
            chosen = self.actor(inputs).tanh()
            value = head.value(self.critics[0](torch.cat([inputs, chosen], dim=1), frozen=True))
            cost = -value.mean()
            if settings.action_l2:
                cost = cost + settings.action_l2 * chosen.square().mean()
            self.actor_adam.descend(cost, settings.learning_rate * settings.actor_rate_factor)
            self.target_weights.lerp_(self.weights, settings.tau)

        self._last = (loss.detach(), outputs[0].detach())
        return None if weights is None else head.error(losses[0].detach(), target).cpu().numpy()

    def metrics(self) -> dict[str, float]:
        """Of the last update."""
        loss, outputs = self._last
        learning.check_finite(loss.item(), "algo.learning_rate")
        value = self.head.value(outputs).mean().item()
        return {"critic_loss": loss.item(), "value_mean": value, **self.head.metrics()}

    def _next_outputs(self, next_inputs: Tensor, rng: np.random.Generator) -> Tensor:
        actions = self.target_actor(next_inputs).tanh_()
        if sigma := self.settings.target_noise:
            noise = sigma * rng.standard_normal(actions.shape, dtype=np.float32)
            actions += self._tensor(noise.clip(-TARGET_NOISE_LIMIT, TARGET_NOISE_LIMIT))
            actions.clamp_(-1, 1)
        pair = torch.cat([next_inputs, actions], dim=1)
        first, *twin = (critic(pair) for critic in self.target_critics)
        if twin:
            lower = self.head.value(first) <= self.head.value(twin[0])
            return torch.where(lower[:, None], first, twin[0])
        return first

    def _tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self.device == "cpu" else tensor.to(self.device)
