"""The world model's memory: an LSTM that predicts the next code as a mixture of Gaussians."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.world_model.imagination import LOWEST_LOG_STD


class MDNRNN(nn.Module):
    """Each latent has a mixture of its own. Means are offsets from the present code."""

    input_mean: Tensor
    input_scale: Tensor

    def __init__(self, spec: WorldModelSpec) -> None:
        super().__init__()
        self.latent, self.mixtures = spec["latent"], spec["mixtures"]
        inputs = self.latent + spec["action_size"]
        self.register_buffer("input_mean", torch.zeros(inputs))
        self.register_buffer("input_scale", torch.ones(inputs))
        self.lstm = nn.LSTM(inputs, spec["memory"], batch_first=True)
        self.head = nn.Linear(spec["memory"], 3 * self.mixtures * self.latent)

    def forward(self, z: Tensor, actions: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """The hidden state after each step of (batch, time, ...) sequences, and the last state."""
        inputs = (torch.cat([z, actions], dim=-1) - self.input_mean) * self.input_scale
        hidden, state = self.lstm(inputs, state)
        return hidden, state

    def mixture(self, z: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log weights, means and log deviations, each (..., mixtures, latent)."""
        parts = self.head(hidden).unflatten(-1, (3, self.mixtures, self.latent))
        logits, offsets, log_std = parts.unbind(-3)
        return logits.log_softmax(-2), z.unsqueeze(-2) + offsets, log_std.clamp(min=LOWEST_LOG_STD)

    def loss(self, z: Tensor, actions: Tensor, valid: Tensor) -> Tensor:
        """Negative log likelihood per latent. `valid` (batch, time) masks the padding."""
        hidden, _ = self(z[:, :-1], actions[:, :-1])
        return self.surprise(z[:, :-1], hidden, z[:, 1:], valid[:, 1:])

    def surprise(self, z: Tensor, hidden: Tensor, next_z: Tensor, mask: Tensor) -> Tensor:
        """That loss, given the hidden states."""
        log_weights, means, log_std = self.mixture(z, hidden)
        distance = (next_z.unsqueeze(-2) - means) * (-log_std).exp()
        likelihood = (log_weights - 0.5 * distance**2 - log_std).logsumexp(-2).mean(-1)
        return 0.5 * math.log(math.tau) - (likelihood * mask).sum() / mask.sum().clamp(min=1)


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
        guess, logit = self.head(hidden).unbind(-1)
        error = guess - (rewards - self.reward_mean) * self.reward_scale
        ending = nn.functional.binary_cross_entropy_with_logits(logit, ended, reduction="none")
        return ((0.5 * error**2 + ending) * mask).sum() / mask.sum()
