"""Running observation statistics, gathered per task and merged in task order."""

from typing import NamedTuple, Self

import numpy as np

from rlbench.kernels.jit import kernel

MIN_STD = 1e-2  # so that a feature which has hardly moved yet is not blown up
CLIP = 5.0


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
        self.sums = np.zeros((lanes, 2, len(mean)))

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        _add_up(inputs, lanes, self.mean, self.sums)
        return normalise(inputs, self.mean, self.scale)

    def seen(self, lengths: np.ndarray, valid: np.ndarray) -> Moments:
        samples = float(lengths[valid].sum())
        shift, square = self.sums[valid].sum(axis=0) / max(samples, 1)
        return Moments(samples, self.mean + shift, np.maximum(square - shift**2, 0))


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
def _add_up(inputs: np.ndarray, lanes: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(mean)):
        centre = mean[i]
        for row in range(len(lanes)):
            lane, shift = np.uint64(lanes[row]), np.float64(inputs[row, i]) - centre
            sums[lane, 0, i] += shift
            sums[lane, 1, i] += shift * shift
