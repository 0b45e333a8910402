"""The ask/tell seam of evolution strategies."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from rlbench.errors import InputError
from rlbench.usercode import lookup


class Strategy(Protocol):
    """The protocol of a search that maximises a fitness over flat parameter vectors.

    Your own class needs these members, and no base class. Its constructor is given whichever of
    `mean`, `size`, `population`, `sigma` and `seed` it names, and the keys beside its `_target_`.
    """

    @property
    def mean(self) -> np.ndarray:
        """The best guess so far, of shape (parameters,)."""

    def ask(self) -> np.ndarray:
        """Return a new population, of shape (candidates, parameters)."""

    def tell(self, fitness: ArrayLike) -> dict[str, float] | None:
        """Learn from the fitness of the population that `ask` last returned.

        A `tell` that has an argument `descriptors` is also given each candidate's behaviour
        descriptors, as one row.

        Args:
            fitness (ArrayLike): One number for each candidate. Higher is better, and none is NaN.

        Returns:
            `None`, or numbers by name, which are logged under `train/`.
        """

    def state(self) -> Any:
        """Return all that changes: numbers, bytes and arrays, in dicts and lists."""

    def restore(self, state: Any) -> None:
        """Continue from what `state` returned, on a new object that has the same arguments."""


def mean_of(strategy: Strategy) -> np.ndarray:
    """Return a strategy's mean, which a user's strategy may have as a method."""
    mean: np.ndarray | Callable[[], np.ndarray] = strategy.mean
    return np.asarray(mean() if callable(mean) else mean)


def asks_for_descriptors(strategy: Any) -> bool:
    """Say whether a strategy, or its class, names `descriptors` among the arguments of `tell`."""
    return bool(lookup.accepted(strategy.tell, {"descriptors": None}))


def population_of(strategy: Strategy) -> np.ndarray:
    """Ask for a population, and check its shape."""
    rows = np.asarray(strategy.ask())
    size = mean_of(strategy).size
    if rows.ndim != 2 or rows.shape[1] != size:
        raise InputError(
            f"algo.strategy: ask() must return an array of shape (population, {size}), "
            f"and returned {rows.shape}."
        )
    return rows


def check_start(mean: ArrayLike, sigma: float, population: int) -> np.ndarray:
    """Refuse bad arguments of a strategy's constructor, and return the mean as a vector."""
    vector = np.array(mean, dtype=float)
    if vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
        raise ValueError("mean must be a vector of finite numbers, such as numpy.zeros(10).")
    if not 0 < sigma < np.inf:
        raise ValueError(f"sigma must be above 0, got {sigma}.")
    if population < 2:
        raise ValueError(f"population must be at least 2, got {population}.")
    return vector


def rankable(fitness: ArrayLike, population: int) -> np.ndarray:
    """Return finite fitness, in which every NaN or infinity has become the worst."""
    values = np.array(fitness, dtype=float)
    if values.shape != (population,):
        raise ValueError(f"tell needs {population} fitness values, got shape {values.shape}.")
    valid = np.isfinite(values)
    worst = values[valid].min() if valid.any() else 0.0
    return np.where(valid, values, worst - max(1.0, abs(worst)))
