"""A search that moves a controller's outputs together, in given proportions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.algos.evolution.strategy import Strategy, mean_of, population_of


class AlongDirections:
    """A strategy over whole controllers, made of one over their offsets from `start`.

    The last layer is (`inputs`, outputs). Its offset has a column for each row of `directions`,
    which spreads that column over the outputs. Earlier layers move freely.
    """

    def __init__(
        self,
        make: Callable[[np.ndarray], Strategy],
        start: np.ndarray,
        inputs: int,
        directions: list[list[float]],
    ) -> None:
        self.start, self.inputs, self.directions = start, inputs, np.array(directions)
        self.free = len(start) - inputs * self.directions.shape[1]
        self.inner = make(np.zeros(self.free + inputs * len(directions)))
        self.tell = self.inner.tell  # with its signature, by which it asks for descriptors

    @property
    def mean(self) -> np.ndarray:
        return self._controllers(mean_of(self.inner)[None]).ravel()

    @property
    def sigma(self) -> Any:
        return getattr(self.inner, "sigma", None)

    def ask(self) -> np.ndarray:
        return self._controllers(population_of(self.inner))

    def state(self) -> Any:
        return {"start": self.start, "inner": self.inner.state()}

    def restore(self, state: Any) -> None:
        self.start = state["start"]
        self.inner.restore(state["inner"])

    def _controllers(self, offsets: np.ndarray) -> np.ndarray:
        free, last = np.split(offsets, [self.free], axis=1)
        last = last.reshape(len(offsets), self.inputs, -1) @ self.directions
        controllers: np.ndarray = self.start + np.hstack([free, last.reshape(len(offsets), -1)])
        return controllers
