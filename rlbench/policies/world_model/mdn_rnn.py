"""The world model's memory: an LSTM that predicts the next code as a mixture of Gaussians."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from rlbench.policies.specs import WorldModelSpec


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
        return logits.log_softmax(-2), z.unsqueeze(-2) + offsets, log_std.clamp(min=-5)

    def loss(self, z: Tensor, actions: Tensor, valid: Tensor) -> Tensor:
        """Negative log likelihood per latent. `valid` (batch, time) masks the padding."""
        hidden, _ = self(z[:, :-1], actions[:, :-1])
        log_weights, means, log_std = self.mixture(z[:, :-1], hidden)
        distance = (z[:, 1:].unsqueeze(-2) - means) * (-log_std).exp()
        likelihood = (log_weights - 0.5 * distance**2 - log_std).logsumexp(-2).mean(-1)
        mask = valid[:, 1:]
        return 0.5 * math.log(math.tau) - (likelihood * mask).sum() / mask.sum().clamp(min=1)
