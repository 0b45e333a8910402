"""Exploration noise that lasts from one step to the next."""

import numpy as np


class OrnsteinUhlenbeck:
    """Noise of unit variance in each lane. `theta` pulls it to zero, and 1 makes it white."""

    def __init__(self, theta: float, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.theta, self.rng = theta, rng
        self.kick = np.sqrt(theta * (2 - theta))
        self.values = rng.standard_normal(shape)

    def restart(self, lanes: np.ndarray) -> None:
        self.values[lanes] = self.rng.standard_normal((len(lanes), self.values.shape[1]))

    def __call__(self, lanes: np.ndarray) -> np.ndarray:
        return self.many(lanes, 1)[:, 0]

    def many(self, lanes: np.ndarray, steps: int) -> np.ndarray:
        """Return the next values of these lanes, as (lanes, steps, size)."""
        path = self.kick * self.rng.standard_normal((steps, len(lanes), self.values.shape[1]))
        values = self.values[lanes]
        for kicks in path if self.theta < 1 else ():
            kicks += (1 - self.theta) * values
            values = kicks
        self.values[lanes] = path[-1]
        return path.swapaxes(0, 1)
