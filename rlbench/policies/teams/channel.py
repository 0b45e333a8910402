"""The channel, which takes messages from their senders to their receivers' inboxes."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rlbench.policies.distributions import FORBIDDEN
from rlbench.policies.specs import TeamSpec


class Channel:
    """In training, given a generator, it may lose a message. For a score it never does."""

    def __init__(self, spec: TeamSpec, message_size: int) -> None:
        self.delivery = spec["delivery"]
        self.pooling = spec["pooling"]
        self.inbox_size = message_size * (len(spec["agents"]) if self.pooling == "concat" else 1)
        self.tamper: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None

    def deliver(
        self,
        messages: Tensor,
        hears: Tensor,
        rng: np.random.Generator | None,
        queries: Tensor | None = None,
    ) -> Tensor:
        """Inboxes, from messages (rows, senders, size) and `hears` (rows, receivers, senders).

        Attention weighs each message by how well it matches the receiver's query.
        """
        if self.tamper:
            messages, hears = self.tamper(messages, hears)
        if rng is not None and self.delivery < 1:
            kept = torch.from_numpy(rng.random(hears.shape) < self.delivery)
            hears = hears & kept.to(hears.device)
        if queries is not None:
            match = queries @ messages.mT / messages.shape[2] ** 0.5
            return (match.masked_fill(~hears, FORBIDDEN).softmax(2) * hears) @ messages
        if self.pooling == "concat":
            return (hears.unsqueeze(-1) * messages.unsqueeze(1)).flatten(2)
        shares = hears.sum(2, keepdim=True).clamp(min=1) if self.pooling == "mean" else 1
        return (hears / shares) @ messages


def mute(messages: Tensor, hears: Tensor) -> tuple[Tensor, Tensor]:
    return messages, torch.zeros_like(hears)


def shuffle(messages: Tensor, hears: Tensor) -> tuple[Tensor, Tensor]:
    """Each episode hears the next one's senders. One that is left alone hears nothing."""
    return (messages.roll(-1, 0), hears) if len(messages) > 1 else mute(messages, hears)


TAMPERING = {"muted": mute, "shuffled": shuffle}
