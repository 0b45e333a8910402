"""The world model's memory: an LSTM that predicts the next code as a mixture of Gaussians."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.world_model.imagination import LOWEST_LOG_STD


class Mixture(NamedTuple):
    """A prediction of next codes. Each part is (..., mixtures, latent)."""

    log_weights: Tensor
    means: Tensor
    log_std: Tensor

    def surprise(self, codes: Tensor, mask: Tensor) -> Tensor:
        """Return the negative log-likelihood of these codes, per latent."""
        distance = (codes.unsqueeze(-2) - self.means) * (-self.log_std).exp()
        likelihood = (self.log_weights - 0.5 * distance**2 - self.log_std).logsumexp(-2).mean(-1)
        return 0.5 * math.log(math.tau) - (likelihood * mask).sum() / mask.sum().clamp(min=1)

    def squared_error(self, codes: Tensor, mask: Tensor) -> Tensor:
        """Return the squared error of the whole mixture's mean, per latent."""
        error = (self.log_weights.exp() * self.means).sum(-2) - codes
        return (error.square().mean(-1) * mask).sum() / mask.sum().clamp(min=1)


class MDNRNN(nn.Module):
    """Each latent has a mixture of its own. Means are offsets from the present code."""

    input_mean: Tensor
    input_scale: Tensor

    def __init__(self, spec: WorldModelSpec) -> None:
        super().__init__()
        self.latent = spec["latent"]
        self.mixtures = spec["mixtures"]
        inputs = self.latent + spec["action_size"]
        self.register_buffer("input_mean", torch.zeros(inputs))
        self.register_buffer("input_scale", torch.ones(inputs))
        self.lstm = nn.LSTM(inputs, spec["memory"], batch_first=True)
        self.head = nn.Linear(spec["memory"], 3 * self.mixtures * self.latent)

    def forward(self, z: Tensor, actions: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """Return the hidden state after each step of (batch, time, ...), and the last state."""
        inputs = (torch.cat([z, actions], dim=-1) - self.input_mean) * self.input_scale
        hidden, state = self.lstm(inputs, state)
        return hidden, state

    def mixture(self, z: Tensor, hidden: Tensor) -> Mixture:
        """Return the prediction of the codes that follow `z`."""
        parts = self.head(hidden).unflatten(-1, (3, self.mixtures, self.latent))
        logits, offsets, log_std = parts.unbind(-3)
        log_weights = logits.log_softmax(-2)
        means = z.unsqueeze(-2) + offsets
        return Mixture(log_weights, means, log_std.clamp(min=LOWEST_LOG_STD))

    def loss(self, z: Tensor, actions: Tensor, valid: Tensor) -> Tensor:
        """Return the surprise at each next code. `valid` (batch, time) masks the padding."""
        hidden, _ = self(z[:, :-1], actions[:, :-1])
        return self.mixture(z[:, :-1], hidden).surprise(z[:, 1:], valid[:, 1:])


class Outcome(nn.Module):
    """A dream's heads on the hidden state: a step's reward, and the logit of the episode's end."""

    reward_mean: Tensor
    reward_scale: Tensor

    def __init__(self, memory: int) -> None:
        super().__init__()
        self.register_buffer("reward_mean", torch.zeros(1))
        self.register_buffer("reward_scale", torch.ones(1))
        self.head = nn.Linear(memory, 2)

    def loss(self, hidden: Tensor, rewards: Tensor, ended: Tensor, mask: Tensor) -> Tensor:
        """Return the squared error of the rewards plus the cross-entropy of the ends."""
        guess, logit = self.head(hidden).unbind(-1)
        error = guess - (rewards - self.reward_mean) * self.reward_scale
        ending = nn.functional.binary_cross_entropy_with_logits(logit, ended, reduction="none")
        return ((0.5 * error**2 + ending) * mask).sum() / mask.sum()
