"""The two ends of a graph: raw observations to a network's inputs, and its outputs to actions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple, flatdim
from torch import Tensor, nn

from rlbench.envs.spaces import LARGEST
from rlbench.policies.actions import ActionMap

Path = tuple[str | int, ...]  # the keys that lead to one part of a nested observation


def leaves(space: Space[Any], path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The spaces of the graph's inputs, in the order in which a network reads them."""
    if not isinstance(space, Dict | Tuple):
        yield path, space
        return
    parts: Any = space.items() if isinstance(space, Dict) else enumerate(space)
    for key, part in parts:
        yield from leaves(part, (*path, key))


def _options(space: Any) -> list[int]:
    """How many each of a space's choices has."""
    sizes: list[int] = np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist()
    return sizes


class Flatten(nn.Module):
    """`envs.spaces.flatten`, for a space that is not nested."""

    def __init__(self, space: Any) -> None:
        super().__init__()
        self.size, self.is_bytes = int(np.prod(space.shape)), space.dtype == np.uint8
        self.one_hot = isinstance(space, Discrete | MultiDiscrete)
        if self.one_hot:  # for each input, the choice that it reads and the value that sets it
            options, starts = _options(space), np.ravel(space.start)
            self.choices = torch.tensor(np.repeat(np.arange(self.size), options))
            values = [start + np.arange(n) for start, n in zip(starts, options, strict=True)]
            self.values = torch.tensor(np.concatenate(values), dtype=torch.float32)

    def forward(self, observations: Tensor) -> Tensor:
        rows = observations.reshape(-1, self.size)
        if self.one_hot:
            return (rows.index_select(1, self.choices) == self.values).float()
        return rows / 255 if self.is_bytes else rows.clamp(-LARGEST, LARGEST)


class ToActions(nn.Module):
    """An `ActionMap`."""

    def __init__(self, original: ActionMap, squash: bool) -> None:
        super().__init__()
        space: Any = original.space
        self.shape, self.dtype = space.shape, torch.from_numpy(np.zeros(0, space.dtype)).dtype
        self.is_box, self.options = isinstance(space, Box), []
        if isinstance(space, Discrete | MultiDiscrete):
            self.options, self.starts = _options(space), torch.tensor(np.ravel(space.start))
        elif self.is_box:
            exact = torch.float32 if self.dtype == torch.float32 else torch.float64
            self.ranges = [torch.tensor(row, dtype=exact) for row in original.ranges]
            bounded = np.isfinite(space.low) & np.isfinite(space.high)
            self.squashed = torch.tensor(np.ravel(bounded) & squash)

    def forward(self, outputs: Tensor) -> Tensor:
        if self.options:
            choices = [part.argmax(dim=1) for part in outputs.split(self.options, dim=1)]
            actions = torch.stack(choices, dim=1) + self.starts
        elif self.is_box:
            rest, reach, low, high = self.ranges
            outputs = torch.where(self.squashed, outputs.tanh(), outputs).to(rest.dtype)
            actions = (rest + reach * outputs).maximum(low).minimum(high)
            actions = actions if self.dtype.is_floating_point else actions.round()
        else:
            actions = outputs > 0
        return actions.to(self.dtype).reshape(-1, *self.shape)


def find_mask(parts: Sequence[tuple[Path, Any]], choices: int) -> list[int]:
    """Which inputs hold a Dict's `action_mask`, if it has one that fits the actions."""
    found = [index for index, (path, _) in enumerate(parts) if path[:1] == ("action_mask",)]
    return found if sum(flatdim(parts[index][1]) for index in found) == choices else []


def masked(outputs: Tensor, masks: Sequence[Tensor]) -> Tensor:
    """A mask that allows nothing counts as none, as it does in training."""
    forbidden = torch.cat([mask.unsqueeze(-1).flatten(1) for mask in masks], dim=1) == 0
    return outputs.masked_fill(forbidden & ~forbidden.all(dim=1, keepdim=True), -torch.inf)
