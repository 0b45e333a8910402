"""Exploration noise that lasts from one step to the next."""

import numpy as np


class OrnsteinUhlenbeck:
    """Noise of unit variance in each lane. `theta` pulls it to zero, and 1 makes it white."""

    def __init__(self, theta: float, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.theta, self.rng = theta, rng
        self.kick = np.sqrt(theta * (2 - theta))
        self.values = rng.standard_normal(shape)

    def restart(self, lanes: np.ndarray) -> None:
        self.values[lanes] = self._draw(lanes)

    def __call__(self, lanes: np.ndarray) -> np.ndarray:
        values: np.ndarray = (1 - self.theta) * self.values[lanes] + self.kick * self._draw(lanes)
        self.values[lanes] = values
        return values

    def _draw(self, lanes: np.ndarray) -> np.ndarray:
        return self.rng.standard_normal((len(lanes), self.values.shape[1]))
