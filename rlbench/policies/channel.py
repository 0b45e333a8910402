"""The channel: from what a sender's network outputs to what a receiver's takes in."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor


class Channel:
    """In training, given a generator, messages are noisy and may be lost. For a score, neither."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self.kind, self.dru_sigma = spec["message"], spec["dru_sigma"]
        self.delivery, self.pooling = spec["delivery"], spec["pooling"]
        sizes = {"none": 0, "q_values": spec["actions"]}
        self.size: int = sizes.get(self.kind, spec["message_size"])
        self.inbox_size = self.size * (len(spec["agents"]) if self.pooling == "concat" else 1)
        self.tamper: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None

    def encode(self, speech: Tensor, rng: np.random.Generator | None) -> Tensor:
        """A learned message, in [-1, 1]: bits come out as -1 and 1, so that silence is neither."""
        if self.dru_sigma is None:
            return speech.tanh()
        if rng is None:
            return torch.where(speech > 0, 1.0, -1.0)
        noise = torch.from_numpy(rng.standard_normal(speech.shape, dtype=np.float32))
        return 2 * torch.sigmoid(speech + self.dru_sigma * noise.to(speech.device)) - 1

    def deliver(self, messages: Tensor, hears: Tensor, rng: np.random.Generator | None) -> Tensor:
        """Inboxes, from messages (rows, senders, size) and `hears` (rows, receivers, senders)."""
        if self.tamper:
            messages, hears = self.tamper(messages, hears)
        if rng is not None and self.delivery < 1:
            hears = hears & torch.from_numpy(rng.random(hears.shape) < self.delivery).to(
                hears.device
            )
        arrived = hears.unsqueeze(-1) * messages.unsqueeze(1)
        return arrived.flatten(2) if self.pooling == "concat" else arrived.sum(2)


def mute(messages: Tensor, hears: Tensor) -> tuple[Tensor, Tensor]:
    return messages, torch.zeros_like(hears)


def shuffle(messages: Tensor, hears: Tensor) -> tuple[Tensor, Tensor]:
    """Each episode hears the next one's senders. One that is left alone hears nothing."""
    return (messages.roll(-1, 0), hears) if len(messages) > 1 else mute(messages, hears)


TAMPERING = {"muted": mute, "shuffled": shuffle}
