"""A search that moves a controller's weights together, in given proportions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.algos.evolution.strategy import Strategy, mean_of, population_of

WHITENING_FLOOR = 0.1  # of a direction's deviation: one that barely varies is not blown up


class AlongDirections:
    """A strategy over whole controllers, made of one over their offsets from `start`.

    The layers have the `shapes` (inputs, outputs). The last one's offset has a column for each
    row of `directions`, which spreads that column over the outputs. The first one's offset is
    multiplied by `mixing`, if there is one, which spreads each row over the inputs.
    """

    def __init__(
        self,
        make: Callable[[np.ndarray], Strategy],
        start: np.ndarray,
        shapes: list[tuple[int, int]],
        directions: list[list[float]] | None,
        mixing: np.ndarray | None,
    ) -> None:
        self.start = start
        self.shapes = shapes
        self.mixing = mixing
        inputs, outputs = shapes[-1]
        self.directions = np.array(directions) if directions else np.eye(outputs)
        self.free = len(start) - inputs * outputs  # the parameters before the last layer
        self.inner = make(np.zeros(self.free + inputs * len(self.directions)))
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
        return {"start": self.start, "mixing": self.mixing, "inner": self.inner.state()}

    def restore(self, state: Any) -> None:
        self.start = state["start"]
        self.mixing = state["mixing"]
        self.inner.restore(state["inner"])

    def _controllers(self, searched: np.ndarray) -> np.ndarray:
        """Return the controller that each row of the inner strategy stands for."""
        count = len(searched)
        free, last = np.split(searched, [self.free], axis=1)
        last = last.reshape(count, self.shapes[-1][0], -1) @ self.directions
        offsets = np.hstack([free, last.reshape(count, -1)])
        if self.mixing is not None:
            inputs, outputs = self.shapes[0]
            first = offsets[:, : inputs * outputs]
            first[:] = (self.mixing @ first.reshape(count, inputs, outputs)).reshape(count, -1)
        controllers: np.ndarray = self.start + offsets
        return controllers


def whitening(features: np.ndarray) -> np.ndarray:
    """Return a `mixing` with which equal steps in any direction change a layer's outputs equally.

    Its last row and column are the bias's.
    """
    inputs = np.c_[features.astype(float), np.ones(len(features))]
    squares, axes = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    mixing: np.ndarray = axes / np.sqrt(squares + WHITENING_FLOOR**2) @ axes.T
    return mixing
