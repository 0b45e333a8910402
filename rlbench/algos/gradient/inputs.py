"""Observations as learners keep them: images as their bytes, and all else as normalised floats."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import flatdim

from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.normaliser import Moments, Normaliser, normalise

GOALS = ("achieved_goal", "desired_goal")  # Hindsight rewrites these, so they stay numbers.
Scaling = dict[str, np.ndarray]  # a policy's `input_mean` and `input_scale`, or nothing


class Kept(NamedTuple):
    """Rows of observations."""

    numbers: np.ndarray  # float32
    pixels: Any  # uint8, and not read if the layout has none


class InputLayout:
    """Which of a network's flat inputs are pixels, and which are other numbers."""

    def __init__(self, space: Space[Any], pixels: bool = True) -> None:
        """Without `pixels`, images count as numbers too."""
        self.parts = [
            (path, leaf, pixels and _holds_pixels(leaf) and not {*path} & {*GOALS})
            for path, leaf in spaces.leaves(space)
        ]
        sizes = [flatdim(leaf) for _, leaf, _ in self.parts]
        is_pixel = np.repeat([image for *_, image in self.parts], sizes)
        self.numbers, self.pixels = np.flatnonzero(~is_pixel), np.flatnonzero(is_pixel)
        tops = [255 if leaf.dtype == np.uint8 else 1 for _, leaf, _ in self.parts]
        self._tops = np.repeat(tops, sizes)[self.pixels].astype(np.float32)
        self.frame_sizes = [
            size for _, leaf, image in self.parts if image for size in _frame_sizes(leaf)
        ]

    def split(self, batch: Batch) -> Kept:
        numbers, pixels = [], []
        for path, leaf, image in self.parts:
            rows = spaces.part_at(batch, path)
            if image:
                pixels.append(rows.reshape(len(rows), -1).view(np.uint8))
            else:
                numbers.append(spaces.flatten(leaf, rows))
        return Kept(_joined(numbers, len(rows), np.float32), _joined(pixels, len(rows), np.uint8))

    def join(self, kept: Kept, scaling: Scaling) -> np.ndarray:
        """The inputs that a policy with this scaling gives its network."""
        inputs = kept.numbers
        if len(self.pixels):
            inputs = kept.pixels / self._tops
        if len(self.pixels) and len(self.numbers):
            pixels, inputs = inputs, np.empty((len(inputs), self.size), np.float32)
            inputs[:, self.pixels], inputs[:, self.numbers] = pixels, kept.numbers
        return scaled(inputs, scaling)

    @property
    def size(self) -> int:
        return len(self.numbers) + len(self.pixels)

    def scaling(self, moments: Moments) -> Scaling:
        """From the moments of the numbers. Pixels are left as they are."""
        if not len(self.numbers):
            return {}
        whole = Moments.empty(self.size)
        whole.mean[self.numbers], whole.variance[self.numbers] = moments.mean, moments.variance
        return whole.arrays()

    def moments(self, numbers: np.ndarray, scaling: Scaling) -> Moments:
        """Without what are outliers under the present scaling."""
        if "input_mean" not in scaling:
            return Moments.of(numbers)
        mean, scale = (scaling[name][self.numbers] for name in ("input_mean", "input_scale"))
        return Normaliser(mean, scale, lanes=1).moments_of(numbers)

    def place_of(self, key: str) -> slice:
        """Of an entry of a Dict observation, among the numbers."""
        sizes = [(path[0], flatdim(leaf)) for path, leaf, image in self.parts if not image]
        columns = np.flatnonzero(np.repeat([k == key for k, _ in sizes], [n for _, n in sizes]))
        return slice(int(columns[0]), int(columns[-1]) + 1)


def scaled(inputs: np.ndarray, scaling: Scaling) -> np.ndarray:
    if "input_mean" not in scaling:
        return inputs
    return normalise(inputs, scaling["input_mean"], scaling["input_scale"])


def _holds_pixels(leaf: Space[Any]) -> bool:
    binary = isinstance(leaf, spaces.MultiBinary)
    return bool(spaces.image_shape(leaf)) and (binary or leaf.dtype in (np.uint8, np.bool_))


def _frame_sizes(leaf: Space[Any]) -> list[int]:
    """An image is one frame, and a stack of them has one for each plane."""
    shape = spaces.image_shape(leaf) or []
    return [math.prod(shape[1:])] * shape[0] if len(shape) == 4 else [math.prod(shape)]


def _joined(columns: list[np.ndarray], rows: int, dtype: Any) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.hstack([np.zeros((rows, 0), dtype), *columns])
