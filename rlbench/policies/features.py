"""From observations to a network's inputs, and to the features whose statistics scale those.

Every number is a feature of its own, and so is every cell of a small grid. A picture has three:
its darkest, its median and its brightest value. It is shifted as a whole so that the median, which
is mostly the background, lies at 0, and stretched so that the other two lie about 1 apart. A bright
background would move all of a convolution's outputs together, until its ReLU passed nothing.
"""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import flatdim

from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.normaliser import Moments, Normaliser, Scaling, inverse, normalise

SCALING = ("input_mean", "input_scale")
MARGIN = 2.0  # A picture's range goes this many deviations past its mean extremes.
PICTURE_FEATURES = 3
MEDIAN_STRIDE = 13  # The median is that of every so many values. A prime meets every channel.


class Features:
    """The features of an observation space: its numbers, and then those of each picture."""

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.precision = spaces.precision(space)
        self.pictures: list[slice] = []  # among the flat inputs
        is_number = np.ones(flatdim(space), bool)
        for _, leaf, own in spaces.columns(space):
            if spaces.holds_pixels(leaf) and spaces.shortest_side(leaf) > spaces.LARGEST_GRID:
                self.pictures.append(own)
                is_number[own] = False
        self.inputs = len(is_number)
        self.numbers = np.flatnonzero(is_number)
        self.size = len(self.numbers) + PICTURE_FEATURES * len(self.pictures)

    def empty(self) -> Moments:
        """Return the statistics of no observations."""
        return Moments.empty(self.size)

    def flatten(self, observations: Batch) -> np.ndarray:
        """Return flat rows with all the observations' digits, for `of` and `scaled`."""
        return spaces.flatten(self.space, observations, self.precision)

    def of(self, flat: np.ndarray) -> np.ndarray:
        """Return the features of flat rows."""
        if not self.pictures:
            return flat
        columns = [flat[:, self.numbers]]
        for own in self.pictures:
            picture = flat[:, own]
            median = np.median(picture[:, ::MEDIAN_STRIDE], axis=1)
            columns += [picture.min(axis=1), median, picture.max(axis=1)]
        return np.column_stack(columns)

    def normaliser(self, scaling: Scaling, lanes: int) -> Normaliser:
        """Return what gathers the statistics of these features, given a policy's present ones."""
        mean, scale = np.zeros((2, self.size))
        if "input_mean" in scaling:
            mean[: len(self.numbers)] = scaling["input_mean"][self.numbers]
            scale[: len(self.numbers)] = scaling["input_scale"][self.numbers]
        return Normaliser(mean, scale, lanes)

    def scaling(self, moments: Moments) -> Scaling:
        """Return the arrays that a policy holds, with an entry for each flat input."""
        mean, unit = np.zeros((2, self.inputs))
        deviation = moments.deviation()
        count = len(self.numbers)
        mean[self.numbers] = moments.mean[:count]
        unit[self.numbers] = deviation[:count]
        places = np.arange(count, self.size).reshape(-1, PICTURE_FEATURES)
        for own, (dark, median, bright) in zip(self.pictures, places, strict=True):
            low = max(moments.mean[dark] - MARGIN * deviation[dark], 0)
            high = min(moments.mean[bright] + MARGIN * deviation[bright], 1)
            mean[own] = moments.mean[median]
            unit[own] = high - low
        return {"input_mean": mean, "input_scale": inverse(unit)}


def scaling_in(arrays: dict[str, np.ndarray]) -> Scaling:
    """Return the normaliser's arrays among a policy's, if it has any."""
    return {name: arrays[name] for name in SCALING if name in arrays}


def scaled(flat: np.ndarray, scaling: Scaling) -> np.ndarray:
    """Return the float32 inputs that a policy with this scaling gives its network."""
    if "input_mean" in scaling:
        return normalise(flat, scaling["input_mean"], scaling["input_scale"])
    return spaces.rounded(flat, np.float32)
