"""Observations as learners keep them: images as their bytes, and all else as raw numbers."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import flatdim

from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.features import Features, scaled
from rlbench.policies.normaliser import Moments, Scaling, normalise

GOALS = ("achieved_goal", "desired_goal")  # Hindsight rewrites these, so they stay numbers.


class Kept(NamedTuple):
    """Rows of observations."""

    numbers: np.ndarray  # float32, or float64 if the observations have more digits than that
    pixels: Any  # uint8, and not read if the layout has none


class Part(NamedTuple):
    """One array of an observation."""

    path: spaces.Path
    space: Space[Any]
    is_image: bool


class InputLayout:
    """Which of a network's flat inputs are pixels, and which are other numbers."""

    def __init__(self, space: Space[Any]) -> None:
        self.features = Features(space)
        self.parts = [
            Part(path, leaf, spaces.holds_pixels(leaf) and set(path).isdisjoint(GOALS))
            for path, leaf in spaces.leaves(space)
        ]
        images = [part.space for part in self.parts if part.is_image]
        self.frame_sizes = [size for image in images for size in _frame_sizes(image)]

        sizes = [flatdim(part.space) for part in self.parts]
        is_pixel = np.repeat([part.is_image for part in self.parts], sizes)
        self.size = len(is_pixel)
        self.numbers = np.flatnonzero(~is_pixel)
        self.pixels = np.flatnonzero(is_pixel)
        self.number_bytes = len(self.numbers) * np.dtype(self.features.precision).itemsize
        whites = np.array([255 if image.dtype == np.uint8 else 1 for image in images], np.float32)
        self._whites = whites.repeat([flatdim(image) for image in images] or 0)

    def split(self, batch: Batch) -> Kept:
        """Return a batch of observations as a learner keeps it."""
        precision = self.features.precision
        numbers, pixels = [], []
        for part in self.parts:
            rows = spaces.part_at(batch, part.path)
            if part.is_image:
                pixels.append(rows.reshape(len(rows), -1).view(np.uint8))
            else:
                numbers.append(spaces.flatten(part.space, rows, precision))
        return Kept(_joined(numbers, len(rows), precision), _joined(pixels, len(rows), np.uint8))

    def join(self, kept: Kept, scaling: Scaling) -> np.ndarray:
        """Return the float32 inputs that a policy with this scaling gives its network."""
        if "input_mean" in scaling and not len(self.numbers):  # One pass over the bytes will do.
            mean = scaling["input_mean"] * self._whites
            scale = scaling["input_scale"] / self._whites
            return normalise(kept.pixels, mean.astype(np.float32), scale.astype(np.float32))
        return scaled(self._flat(kept), scaling)

    def observe(self, kept: Kept, scaling: Scaling) -> Moments:
        """Return the statistics of these rows, for a policy whose scaling so far is given."""
        normaliser = self.features.normaliser(scaling, lanes=1)
        if not len(self.pixels):
            return normaliser.moments_of(self.features.of(np.ascontiguousarray(kept.numbers)))
        blocks = np.array_split(np.arange(len(kept.numbers)), 1 + kept.pixels.size // 2**20)
        rows = [self.features.of(self._flat(Kept(*spaces.take(kept, own)))) for own in blocks]
        return normaliser.moments_of(np.concatenate(rows))

    def place_of(self, key: str) -> slice:
        """Return where an entry of a Dict observation lies among the numbers."""
        parts = [part for part in self.parts if not part.is_image]
        sizes = [flatdim(part.space) for part in parts]
        columns = np.flatnonzero(np.repeat([part.path[0] == key for part in parts], sizes))
        return slice(int(columns[0]), int(columns[-1]) + 1)

    def _flat(self, kept: Kept) -> np.ndarray:
        """Return the rows that `Features.flatten` gives for these observations."""
        if not len(self.pixels):
            return kept.numbers
        pixels: np.ndarray = kept.pixels / self._whites
        if not len(self.numbers):
            return pixels
        flat = np.empty((len(pixels), self.size), kept.numbers.dtype)
        flat[:, self.pixels] = pixels
        flat[:, self.numbers] = kept.numbers
        return flat


def _frame_sizes(leaf: Space[Any]) -> list[int]:
    """Return the size of each frame: an image is one, and a stack has one for each plane."""
    shape = spaces.image_shape(leaf) or []
    return [math.prod(shape[1:])] * shape[0] if len(shape) == 4 else [math.prod(shape)]


def _joined(columns: list[np.ndarray], rows: int, dtype: type) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.hstack([np.zeros((rows, 0), dtype), *columns])
