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


class MirroredSearch(ABC):
    """The base of strategies whose candidates 2i and 2i + 1 are mean ± sigma times direction i."""

    def __init__(self, mean: ArrayLike, sigma: float, population: int, seed: int) -> None:
        self._mean = check_start(mean, sigma, population)
        if population % 2:
            raise ValueError(f"population must be even, for mirrored pairs; got {population}.")
        self._population, self._seed, self._generation = population, seed, 0

    @property
    def mean(self) -> np.ndarray:
        return self._mean.copy()

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The size of this generation's perturbations."""

    def ask(self) -> np.ndarray:
        members = np.arange(self._population)
        return _perturb(self._mean, self.sigma, self._seed, self._generation, members, float)

    def state(self) -> Any:
        return {"mean": self._mean.copy(), "generation": self._generation}

    def restore(self, state: Any) -> None:
        self._mean, self._generation = state["mean"].copy(), state["generation"]

    def _directions(self, pairs: np.ndarray) -> np.ndarray:
        """Of these pairs in the present generation, as (pairs, parameters)."""
        return _noise(self._seed, self._generation, tuple(pairs.tolist()), len(self._mean))

    def _ask_by_seed(self, share: Callable[[Any], Any]) -> "Perturbations":
        source = (share(self._mean), self.sigma, self._seed, self._generation)
        return Perturbations(source, self._population)


@dataclass(frozen=True)
class Perturbations:
    """The population of `ask` as a mean, a sigma, a seed and a generation."""

    source: tuple[Any, float, int, int]
    size: int

    def __len__(self) -> int:
        return self.size

    def recipe(self, members: np.ndarray) -> Callable[[], dict[str, np.ndarray]]:
        return functools.partial(_expand, self.source, members)


@functools.lru_cache(1)  # `tell` wants again what a generation in one task has just drawn
def _noise(seed: int, generation: int, pairs: tuple[int, ...], size: int) -> np.ndarray:
    noise = np.empty((len(pairs), size), dtype=np.float32)
    for row, pair in zip(noise, pairs, strict=True):
        seeding.generator(seed, "noise", generation, pair).standard_normal(
            dtype=np.float32, out=row
        )
    noise.flags.writeable = False
    return noise


def _perturb(
    mean: np.ndarray, sigma: float, seed: int, generation: int, members: np.ndarray, dtype: Any
) -> np.ndarray:
    pairs, index = np.unique(members // 2, return_inverse=True)
    noise = _noise(seed, generation, tuple(pairs.tolist()), len(mean))
    candidates = np.empty((len(members), len(mean)), dtype)
    for row, pair, step in zip(
        candidates, index, np.where(members % 2, -sigma, sigma), strict=True
    ):
        row[:] = mean + step * noise[pair].astype(float)  # Row by row, it stays in the cache.
    return candidates


def _expand(source: tuple[Any, float, int, int], members: np.ndarray) -> dict[str, np.ndarray]:
    return {"parameters": _perturb(*source, members, np.float32)}
