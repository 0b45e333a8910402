"""Dealing a round's steps into minibatches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np


class Minibatch(NamedTuple):
    """Steps to learn from. The compiled path has arrays in place of tensors."""

    inputs: Any
    drawn: Any  # the actions, as `distributions` draws them
    log_probs: Any  # of those, under the policy that played
    advantages: Any
    returns: Any  # the critic's targets
    allowed: Any = None  # the action masks
    lengths: list[int] | None = None  # for a recurrent model, of the episodes that the rows make up


class Losses(NamedTuple):
    """What one update reports."""

    policy_loss: float
    value_loss: float
    entropy: float
    kl: float  # an estimate of the divergence from the policy that played
    clip_fraction: float


def deal(
    lengths: np.ndarray, size: int, whole_episodes: bool, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, list[int] | None]]:
    """One epoch's rows, in equal parts of about `size`. Whole episodes come with their lengths."""
    steps = int(lengths.sum())
    count = max(round(steps / size), 1)
    if not whole_episodes:
        yield from ((rows, None) for rows in np.array_split(rng.permutation(steps), count))
        return
    starts = lengths.cumsum() - lengths
    for part in np.array_split(rng.permutation(len(lengths)), min(count, len(lengths))):
        yield (
            np.concatenate([starts[i] + np.arange(lengths[i]) for i in part]),
            lengths[part].tolist(),
        )
