"""Populations of mirrored Gaussian perturbations, which workers rebuild from a seed."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.strategy import check_start

CACHED_NUMBERS = 8192  # Candidates are made so many numbers at a time, which stay in the cache.


class MirroredSearch(ABC):
    """The base of strategies whose candidates 2i and 2i + 1 are mean ± sigma times direction i."""

    def __init__(self, mean: ArrayLike, sigma: float, population: int, seed: int) -> None:
        self._mean = check_start(mean, sigma, population)
        if population % 2:
            raise ValueError(f"population must be even, for mirrored pairs; got {population}.")
        self._population = population
        self._seed = seed
        self._generation = 0

    @property
    def mean(self) -> np.ndarray:
        """The centre of the search distribution."""
        return self._mean.copy()

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The size of this generation's perturbations."""

    def ask(self) -> np.ndarray:
        """Return this generation's population, of shape (candidates, parameters)."""
        members = np.arange(self._population)
        return _perturb(self._mean, self.sigma, self._seed, self._generation, members, float)

    def state(self) -> dict[str, Any]:
        """Return a copy of all that changes, as numbers and arrays."""
        return {"mean": self._mean.copy(), "generation": self._generation}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state` of a search with the same arguments."""
        self._mean = state["mean"].copy()
        self._generation = state["generation"]

    def _directions(self, pairs: np.ndarray) -> np.ndarray:
        """Return the noise of these pairs in the present generation, as (pairs, parameters)."""
        return _noise(self._seed, self._generation, tuple(pairs.tolist()), len(self._mean))

    def ask_by_seed(self, share: Callable[[np.ndarray], Any]) -> "Perturbations":
        """Return the population of `ask` for workers to rebuild. `share` sends them the mean."""
        return Perturbations(
            share(self._mean), self.sigma, self._seed, self._generation, self._population
        )


@dataclass(frozen=True)
class Perturbations:
    """The population of `ask` as a mean, a sigma, a seed and a generation."""

    mean: Any  # a launcher's reference, which reaches a worker as the array
    sigma: float
    seed: int
    generation: int
    size: int

    def __len__(self) -> int:
        return self.size

    def recipe(self, members: np.ndarray) -> Callable[[], dict[str, np.ndarray]]:
        return functools.partial(self._arrays, members)

    def _arrays(self, members: np.ndarray) -> dict[str, np.ndarray]:
        source = (self.mean, self.sigma, self.seed, self.generation)
        return {"parameters": _perturb(*source, members, np.float32)}


@functools.lru_cache(1)  # `tell` wants again what a generation in one task has just drawn
def _noise(seed: int, generation: int, pairs: tuple[int, ...], size: int) -> np.ndarray:
    noise = np.empty((len(pairs), size), dtype=np.float32)
    for row, rng in zip(noise, seeding.generators(seed, "noise", generation, pairs), strict=True):
        rng.standard_normal(dtype=np.float32, out=row)
    noise.flags.writeable = False
    return noise


def _perturb(
    mean: np.ndarray, sigma: float, seed: int, generation: int, members: np.ndarray, dtype: Any
) -> np.ndarray:
    pairs, index = np.unique(members // 2, return_inverse=True)
    noise = _noise(seed, generation, tuple(pairs.tolist()), len(mean))
    candidates = np.empty((len(members), len(mean)), dtype)
    steps = np.where(members % 2, -sigma, sigma)[:, None]
    block = max(CACHED_NUMBERS // len(mean), 1)
    for first in range(0, len(members), block):
        rows = slice(first, first + block)
        np.add(mean, steps[rows] * noise[index[rows]], out=candidates[rows])
    return candidates
