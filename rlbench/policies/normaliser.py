"""Running observation statistics, gathered per task and merged in task order.

A value far outside the present statistics is wild. If most of a feature's values are, the feature
has moved and they count. If few are, they are outliers, and count as if they lay at the mean.
"""

from typing import NamedTuple, Self

import numpy as np

from rlbench import notices
from rlbench.kernels.jit import kernel

MIN_STD = 1e-2  # so that a feature which has hardly moved yet is not blown up
CLIP = 5.0
WILD_STDS, WILD_FLOOR = 50.0, 2.0  # a wild value is further from the mean than both
ALARMING = 100.0  # times that distance: outliers so far out get a warning
# What is summed of each feature's distances from its mean. Of tame ones, only the first two.
SHIFT, SQUARE, COUNT, SIGN, LOG = range(5)


class Moments(NamedTuple):
    """The size, mean and variance of a sample of vectors."""

    samples: float
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(0.0, np.zeros(size), np.ones(size))

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        return cls(len(rows), rows.mean(axis=0, dtype=float), rows.var(axis=0, dtype=float))

    def merged(self, other: "Moments") -> "Moments":
        """Chan's formula for the union of two samples."""
        if not other.samples:
            return self
        samples = self.samples + other.samples
        share, shift = other.samples / samples, other.mean - self.mean
        spread = (1 - share) * self.variance + share * other.variance
        return Moments(samples, self.mean + share * shift, spread + share * (1 - share) * shift**2)

    def arrays(self) -> dict[str, np.ndarray]:
        """As a policy stores them."""
        scale = 1 / np.maximum(np.sqrt(self.variance), MIN_STD)
        return {"input_mean": self.mean.astype(np.float32), "input_scale": scale.astype(np.float32)}


class Normaliser:
    """Applies frozen statistics, and sums what it sees. Sums are per lane, to drop invalid ones."""

    def __init__(self, mean: np.ndarray, scale: np.ndarray, lanes: int) -> None:
        self.mean, self.scale = mean, scale
        self.reach = np.maximum(WILD_STDS / scale.astype(float), WILD_FLOOR)
        self.sums, self.wild_sums = np.zeros((lanes, 2, len(mean))), np.zeros((0, 5, len(mean)))

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        if _add_tame(inputs, lanes, self.mean, self.reach, self.sums):
            if not len(self.wild_sums):
                self.wild_sums = np.zeros((len(self.sums), 5, len(self.mean)))
            _add_wild(inputs, lanes, self.mean, self.reach, self.wild_sums)
        return normalise(inputs, self.mean, self.scale)

    def seen(self, lengths: np.ndarray, valid: np.ndarray) -> Moments:
        samples, sums = float(lengths[valid].sum()), self.sums[valid].sum(axis=0)
        if len(self.wild_sums):
            sums += self._admitted(self.wild_sums[valid].sum(axis=0), samples)
        shift, square = sums / max(samples, 1)
        return Moments(samples, self.mean + shift, np.maximum(square - shift**2, 0))

    def moments_of(self, rows: np.ndarray) -> Moments:
        """Of inputs that are all at hand, for a normaliser that has seen no others."""
        if (np.abs(rows - self.mean) <= self.reach).all():
            return Moments.of(rows)
        self(rows, np.zeros(len(rows), dtype=np.int64))
        return self.seen(np.array([len(rows)]), np.array([0]))

    def _admitted(self, sums: np.ndarray, samples: float) -> np.ndarray:
        """What the wild values add to the two sums."""
        count = np.maximum(sums[COUNT], 1)
        # One outlier decides the root mean square, and hardly moves the geometric mean.
        size, typical = np.sqrt(sums[SQUARE] / count), np.exp(sums[LOG] / count)
        moved, spiked = sums[COUNT] > samples / 2, size > WILD_STDS * typical
        if np.where(moved, spiked, size > ALARMING * self.reach).any():
            notices.post(
                "Some observations lay thousands of standard deviations from the rest. They were "
                "clipped, and kept out of the normaliser's statistics. Look for a blow-up in the "
                "environment."
            )
        stand_ins = [sums[SIGN] * typical, count * typical**2]
        admitted: np.ndarray = moved * np.where(spiked, stand_ins, sums[[SHIFT, SQUARE]])
        return admitted


@kernel
def normalise(inputs: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    outputs, limit = np.empty_like(inputs), np.float32(CLIP)
    for i in range(len(mean)):
        centre, factor = mean[i], scale[i]
        for row in range(len(inputs)):
            outputs[row, i] = (inputs[row, i] - centre) * factor
    flat = outputs.reshape(-1)
    for i in range(len(flat)):
        flat[i] = min(max(flat[i], -limit), limit)
    return outputs


@kernel
def _add_tame(
    inputs: np.ndarray, lanes: np.ndarray, mean: np.ndarray, reach: np.ndarray, sums: np.ndarray
) -> bool:
    """Were there wild ones too?"""
    any_wild = False
    for i in range(len(mean)):
        centre, limit = mean[i], reach[i]
        for row in range(len(lanes)):
            lane, shift = np.uint64(lanes[row]), np.float64(inputs[row, i]) - centre
            if abs(shift) > limit:
                any_wild = True
                continue
            sums[lane, SHIFT, i] += shift
            sums[lane, SQUARE, i] += shift * shift
    return any_wild


def _add_wild(
    inputs: np.ndarray, lanes: np.ndarray, mean: np.ndarray, reach: np.ndarray, sums: np.ndarray
) -> None:
    shifts = inputs.astype(float) - mean
    rows, features = np.nonzero(np.abs(shifts) > reach)
    wild = shifts[rows, features]
    terms = np.stack([wild, wild**2, np.ones(len(wild)), np.sign(wild), np.log(np.abs(wild))], 1)
    np.add.at(sums.swapaxes(1, 2), (lanes[rows], features), terms)
