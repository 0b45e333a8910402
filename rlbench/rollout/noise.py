"""Exploration noise that lasts from one step to the next."""

import numpy as np

from rlbench.kernels.jit import kernel


class OrnsteinUhlenbeck:
    """Noise of unit variance in each lane. `theta` pulls it to zero, and 1 makes it white."""

    def __init__(self, theta: float, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.theta = theta
        self.rng = rng
        self.values = rng.standard_normal(shape)

    def restart(self, lanes: np.ndarray) -> None:
        self.values[lanes] = self.rng.standard_normal((len(lanes), self.values.shape[1]))

    def __call__(self, lanes: np.ndarray) -> np.ndarray:
        """Return the next value of these lanes."""
        normals = self.rng.standard_normal((1, len(lanes), self.values.shape[1]))
        return self.driven_by(normals, lanes)[:, 0]

    def driven_by(self, normals: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the next values as (lanes, steps, size), for normals as (steps, lanes, size)."""
        return _path(self.values, lanes, np.ascontiguousarray(normals), float(self.theta))


@kernel
def _path(values: np.ndarray, lanes: np.ndarray, normals: np.ndarray, theta: float) -> np.ndarray:
    steps, _, size = normals.shape
    kick = np.sqrt(theta * (2 - theta))
    path = np.empty((len(lanes), steps, size), normals.dtype)
    for row, lane in enumerate(lanes):
        for step in range(steps):
            for i in range(size):
                values[lane, i] = kick * normals[step, row, i] + (1 - theta) * values[lane, i]
                path[row, step, i] = values[lane, i]
    return path
