"""SAC's gradients."""

import math

import numpy as np

from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.exploration import LOG_STD_START, log_std_of

LOG_CONSTANT = math.log(2 * math.pi) / 2 + math.log(4)


class CompiledSAC:
    """For an actor, two critics and the temperature."""

    def __init__(self, networks: Networks) -> None:
        self.actor, *self.critics, (self.log_temperature, self._gradient) = networks.compiled()
        self.target_critics = networks.compiled(targets=True)[1:3]

    def critic_gradient(self, batch: Batch, noise: np.ndarray) -> Fit:
        actions, log_pi, _ = _sample(self.actor(batch.next_inputs), noise)
        first, second = (critic(batch.next_inputs, actions) for critic in self.target_critics)
        soft_value = np.minimum(first, second)[:, 0] - np.exp(self.log_temperature) * log_pi
        target = (batch.returns + batch.discounts * soft_value)[:, None]

        shares = batch.weights[:, None] / len(target)
        values = [critic(batch.inputs, batch.actions) for critic in self.critics]
        for critic, own in zip(self.critics, values, strict=True):
            critic.backward((own - target) * shares)
        return Fit(values[0][:, 0].copy(), abs(values[0] - target)[:, 0])

    def actor_gradient(self, inputs: np.ndarray, noise: np.ndarray) -> float:
        outputs, (rows, size) = self.actor(inputs), noise.shape
        actions, log_pi, log_std = _sample(outputs, noise)
        first, second = self.critics
        lower = first(inputs, actions) <= second(inputs, actions)
        gain = first.input_gradient(lower)[:, -size:] + second.input_gradient(~lower)[:, -size:]

        # log π rises by 2a with u, through the tanh's slope, and falls by 1 with log σ.
        temperature = np.exp(self.log_temperature)
        of_u = 2 * temperature * actions - gain * (1 - actions * actions)
        unclipped = log_std == outputs[:, size:] + LOG_STD_START
        of_log_std = (of_u * np.exp(log_std) * noise - temperature) * unclipped
        self.actor.backward(np.concatenate([of_u, of_log_std], axis=1) / rows)
        return -float(log_pi.sum()) / rows

    def temperature_gradient(self, excess_entropy: float) -> None:
        self._gradient[0] = excess_entropy


def _sample(outputs: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The actions, their log-probabilities, and the log deviations."""
    size = noise.shape[1]
    log_std = log_std_of(outputs[:, size:])
    u = outputs[:, :size] + np.exp(log_std) * noise
    size_of_u = abs(u)  # 1 - tanh² u = 4 / (e^u + e^-u)²
    log_pi = 2 * (size_of_u + np.log1p(np.exp(-2 * size_of_u))) - noise * noise / 2 - log_std
    return np.tanh(u), log_pi.sum(1) - size * LOG_CONSTANT, log_std
