"""The update rule of DDPG (Lillicrap et al. 2016) and D4PG (Barth-Maron et al. 2018).

Twin critics, target noise and the delayed actor are those of TD3 (Fujimoto et al. 2018).
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from rlbench import seeding
from rlbench.algos import learning
from rlbench.algos.off_policy.critics import Head
from rlbench.algos.off_policy.networks import Adam, Perceptron, initial_weights, parameter_count
from rlbench.algos.off_policy.replay.transitions import Transitions

if TYPE_CHECKING:
    from rlbench.algos.off_policy.settings import DDPGSettings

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
        self.gradient = torch.zeros_like(self.weights)

        def networks(flat: Tensor) -> list[Perceptron]:
            parts = zip(widths, flat.split(sizes), self.gradient.split(sizes), strict=True)
            return [
                Perceptron(w, network["activation"], own, gradient, settings.batch_size)
                for w, own, gradient in parts
            ]

        self.actor, *self.critics = networks(self.weights)
        self.target_actor, *self.target_critics = networks(self.target_weights)
        self.actor_adam = Adam(self.weights[:actor], self.gradient[:actor], actor_memory)
        self.critic_adam = Adam(self.weights[actor:], self.gradient[actor:], critic_memory)
        self.updates = 0

    def update(
        self, batch: Transitions, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        """One step on the critics, and perhaps on the actor. Given weights, returns the errors."""
        settings, head, rows = self.settings, self.head, len(batch.returns)
        inputs, actions, returns, discounts, next_inputs = map(self._tensor, batch)

        # The critics descend the weighted mean of their loss against the n-step target.
        target = head.target(self._next_outputs(next_inputs, rng), returns, discounts)
        shares = 1 / rows if weights is None else self._tensor(weights[:, None] / rows)
        for critic in self.critics:
            critic.set_gradient(head.loss_slope(critic(inputs, actions), target).mul_(shares))
        self.critic_adam.step(settings.learning_rate)
        self._last = (self.critics[0].outputs[-1].clone(), target)

        # The actor climbs the first critic's mean value, less the cost of its actions.
        self.updates += 1
        if self.updates % settings.actor_every == 0:
            chosen, critic = self.actor(inputs).tanh(), self.critics[0]
            gain = critic.input_slope(head.value_slope(critic(inputs, chosen)))[
                :, inputs.shape[1] :
            ]
            slope = chosen * (2 * settings.action_l2 / chosen.shape[1]) - gain
            self.actor.set_gradient(slope.mul_(1 - chosen * chosen).div_(rows))
            self.actor_adam.step(settings.learning_rate * settings.actor_rate_factor)
            self.target_weights.lerp_(self.weights, settings.tau)
        return None if weights is None else head.error(*self._last).cpu().numpy()

    def metrics(self) -> dict[str, float]:
        """Of the last update."""
        error = self.head.error(*self._last).mean().item()
        learning.check_finite(error, "algo.learning_rate")
        value = self.head.value(self._last[0]).mean().item()
        return {"critic_error": error, "value_mean": value, **self.head.metrics()}

    def _next_outputs(self, next_inputs: Tensor, rng: np.random.Generator) -> Tensor:
        actions = self.target_actor(next_inputs).tanh_()
        if sigma := self.settings.target_noise:
            noise = sigma * rng.standard_normal(actions.shape, dtype=np.float32)
            actions += self._tensor(noise.clip(-TARGET_NOISE_LIMIT, TARGET_NOISE_LIMIT))
            actions.clamp_(-1, 1)
        first, *twin = (critic(next_inputs, actions) for critic in self.target_critics)
        if twin:
            lower = self.head.value(first) <= self.head.value(twin[0])
            return torch.where(lower[:, None], first, twin[0])
        return first

    def _tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self.device == "cpu" else tensor.to(self.device)
