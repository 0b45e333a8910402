"""The two ends of a graph: raw observations to a network's inputs, and its outputs to actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete, flatdim
from torch import Tensor, nn

from rlbench.envs import contract, spaces
from rlbench.policies import distributions
from rlbench.policies.actions import ActionMap
from rlbench.policies.normaliser import CLIP, Scaling

FAR_ORIGIN = 1e4  # This many deviations from 0, a float32 blurs a feature by 0.1% of one.


class Flatten(nn.Module):
    """`envs.spaces.flatten`, for a space that is not nested."""

    def __init__(self, space: Any) -> None:
        super().__init__()
        self.size = int(np.prod(space.shape))
        self.is_bytes = space.dtype == np.uint8
        self.one_hot = isinstance(space, Discrete | MultiDiscrete)
        if self.one_hot:  # for each input, the choice that it reads and the value that sets it
            options = spaces.options(space)
            self.choices = torch.tensor(np.repeat(np.arange(self.size), options))
            ranges = zip(np.ravel(space.start), options, strict=True)
            values = np.concatenate([start + np.arange(count) for start, count in ranges])
            self.values = torch.tensor(values, dtype=torch.float32)

    def forward(self, observations: Tensor) -> Tensor:
        rows = observations.reshape(-1, self.size)
        if self.one_hot:
            return (rows.index_select(1, self.choices) == self.values).float()
        return rows / 255 if self.is_bytes else rows


class Input(nn.Module):
    """One array of an observation, flattened and normalised as `policies.features` does it.

    It takes float32, unless that would lose digits which the observation has and the policy needs.
    """

    def __init__(self, space: Space[Any], scaling: Scaling) -> None:
        super().__init__()
        self.flatten = Flatten(space)
        self.normalises = bool(scaling)
        self.dtype: type = np.float32
        if not scaling:
            return
        mean = scaling["input_mean"].astype(float)
        scale = scaling["input_scale"].astype(float)
        extreme = (scale > spaces.LARGEST) | (abs(mean) > spaces.LARGEST)
        if (extreme | (abs(mean) * scale > FAR_ORIGIN)).any():
            self.dtype = spaces.precision(space)
        rounded: np.ndarray = mean.astype(self.dtype)
        self.mean = torch.tensor(rounded)
        self.rest_of_mean = torch.tensor((mean - rounded).astype(self.dtype))
        self.scale = torch.tensor(scale.astype(self.dtype))

    def forward(self, observations: Tensor) -> Tensor:
        rows: Tensor = self.flatten(observations)
        if not self.normalises:
            return rows.clamp(-spaces.LARGEST, spaces.LARGEST)
        return ((rows - self.mean - self.rest_of_mean) * self.scale).clamp(-CLIP, CLIP).float()


def input_modules(space: Space[Any], scaling: Scaling) -> list[Input]:
    """Return an `Input` for each array of an observation, in the order that a network reads."""
    return [
        Input(leaf, {name: array[own] for name, array in scaling.items()})
        for _, leaf, own in spaces.columns(space)
    ]


class AddNoise(nn.Module):
    """A distribution's `noisy` outputs."""

    def __init__(
        self, distribution: distributions.Distribution | distributions.SquashedGaussian
    ) -> None:
        super().__init__()
        self.distribution = distribution
        if isinstance(distribution, distributions.Gaussian):
            self.std = torch.tensor(np.exp(distribution.log_std), dtype=torch.float32)

    def forward(self, outputs: Tensor, noise: Tensor) -> Tensor:
        own = self.distribution
        if isinstance(own, distributions.Gaussian):
            return outputs + self.std * noise
        if isinstance(own, distributions.SquashedGaussian):
            return outputs[:, : own.size] + own.log_std(outputs).exp() * noise
        noise = noise.clamp(-distributions.NOISE_LIMIT, distributions.NOISE_LIMIT)
        uniform = (1 + (noise / 2**0.5).erf()) / 2
        if isinstance(own, distributions.Categoricals):
            return outputs - (-uniform.log()).log()
        return outputs + (uniform / (1 - uniform)).log()


class ToActions(nn.Module):
    """An `ActionMap`."""

    def __init__(self, original: ActionMap, squash: bool) -> None:
        super().__init__()
        space: Any = original.space
        self.size = original.size
        self.shape = space.shape
        self.dtype = torch.from_numpy(np.zeros(0, space.dtype)).dtype
        self.is_box = isinstance(space, Box)
        self.options: list[int] = []
        if isinstance(space, Discrete | MultiDiscrete):
            self.options = spaces.options(space).tolist()
            self.starts = torch.tensor(np.ravel(space.start))
        elif self.is_box:
            exact = torch.float32 if self.dtype == torch.float32 else torch.float64
            self.ranges = [torch.tensor(row, dtype=exact) for row in original.ranges]
            self.squashed = torch.tensor(spaces.bounded(space) & squash)

    def forward(self, outputs: Tensor) -> Tensor:
        outputs = outputs[:, : self.size]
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


def find_mask(space: Space[Any], choices: int) -> list[int]:
    """Return which arrays of an observation hold a mask that fits the actions, if any do."""
    parts = spaces.leaves(space)
    for key in contract.MASK_KEYS:
        found = [index for index, (path, _) in enumerate(parts) if path[:1] == (key,)]
        if found and sum(flatdim(parts[index][1]) for index in found) == choices:
            return found
    return []


def joined_mask(parts: Sequence[Tensor]) -> Tensor:
    """Return the arrays of a mask as one row of flags for each row of the batch."""
    return torch.cat([part.unsqueeze(-1).flatten(1).float() for part in parts], dim=1)


def masked(outputs: Tensor, mask: Tensor | None) -> Tensor:
    """Forbid what `contract.allowed_by` does. A mask that allows nothing counts as none."""
    if mask is None:
        return outputs
    top = mask.amax(dim=1, keepdim=True)
    # A mask with no positive entry is one to add to logits, and allows its zeros.
    forbidden = ((top > 0) & (mask <= 0)) | ((top == 0) & (mask < 0))
    return outputs.masked_fill(forbidden, -torch.inf)
