"""OpenAI-ES (Salimans et al. 2017): gradient ascent on Gaussian-smoothed fitness."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.strategy import check_start, rankable

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class OpenES:
    """Maximises by ask and tell, with mirrored noise, centred ranks, and Adam or plain SGD.

    `sigma` and `learning_rate` are multiplied by their decay each generation, down to their floor.
    Each candidate's fitness is charged `weight_penalty` times its mean squared parameter.
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: float = 0.1,
        *,
        population: int = 64,
        learning_rate: float = 0.03,
        optimiser: str = "adam",
        weight_penalty: float = 0.01,
        sigma_decay: float = 0.999,
        sigma_floor: float = 0.01,
        learning_rate_decay: float = 0.999,
        learning_rate_floor: float = 0.001,
        seed: int = 0,
    ) -> None:
        self._mean = check_start(mean, sigma, population)
        if population % 2:
            raise ValueError(f"population must be even, for mirrored pairs; got {population}.")
        if optimiser not in ("adam", "sgd"):
            raise ValueError(f"optimiser must be 'adam' or 'sgd', got {optimiser!r}.")
        self._population, self._seed, self._penalty = population, seed, weight_penalty
        self._adam = optimiser == "adam"
        self._sigma = (sigma, sigma_decay, sigma_floor)
        self._rate = (learning_rate, learning_rate_decay, learning_rate_floor)
        self._generation = self._updates = 0
        self._moments = np.zeros((2, len(self._mean)))

    @property
    def mean(self) -> np.ndarray:
        return self._mean.copy()

    @property
    def sigma(self) -> float:
        return self._decayed(*self._sigma)

    def ask(self) -> np.ndarray:
        members = np.arange(self._population)
        return _perturb(self._mean, self.sigma, self._seed, self._generation, members)

    def tell(self, fitness: ArrayLike) -> None:
        values = rankable(fitness, self._population)
        if np.ptp(values) > 0:  # on a flat landscape, neither penalty nor momentum may move us
            self._ascend(self._gradient(values))
        self._generation += 1

    def state(self) -> Any:
        counts = {"generation": self._generation, "updates": self._updates}
        return {"mean": self._mean.copy(), "moments": self._moments.copy(), **counts}

    def restore(self, state: Any) -> None:
        self._mean, self._moments = state["mean"].copy(), state["moments"].copy()
        self._generation, self._updates = state["generation"], state["updates"]

    def _gradient(self, fitness: np.ndarray) -> np.ndarray:
        size, sigma = len(self._mean), self.sigma
        noise = _noise(self._seed, self._generation, np.arange(self._population // 2), size)
        # |mean ± sigma noise|² for each pair, without building the population.
        common = self._mean @ self._mean + sigma**2 * np.einsum("ij,ij->i", noise, noise)
        cross = 2 * sigma * (noise @ self._mean.astype(np.float32))
        squares = np.stack([common + cross, common - cross], axis=1).ravel()
        ranks = centred_ranks(fitness - self._penalty * squares / size)
        weights = (ranks[0::2] - ranks[1::2]).astype(np.float32)
        return (weights @ noise).astype(float) / (self._population * sigma)  # Algorithm 2, line 12

    def _ascend(self, gradient: np.ndarray) -> None:
        self._updates += 1
        if self._adam:
            first, second = self._moments
            first += (1 - BETA1) * (gradient - first)
            second += (1 - BETA2) * (gradient**2 - second)
            spread = np.sqrt(second / (1 - BETA2**self._updates))
            gradient = first / (1 - BETA1**self._updates) / (spread + EPSILON)
        self._mean = self._mean + self._decayed(*self._rate) * gradient

    def _decayed(self, start: float, decay: float, floor: float) -> float:
        return max(start * decay**self._generation, min(floor, start))

    def _ask_by_seed(self, share: Callable[[Any], Any]) -> "_Perturbations":
        """The population of `ask` as a mean and a seed, for workers to expand."""
        source = (share(self._mean), self.sigma, self._seed, self._generation)
        return _Perturbations(source, self._population)


@dataclass(frozen=True)
class _Perturbations:
    source: tuple[Any, float, int, int]
    size: int

    def __len__(self) -> int:
        return self.size

    def recipe(self, members: np.ndarray) -> Callable[[], dict[str, np.ndarray]]:
        return functools.partial(_expand, *self.source, members)


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks spread over [-0.5, 0.5], with ties sharing their mean."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: np.ndarray = (np.cumsum(counts) - (counts + 1) / 2)[group]
    return ranks / (len(values) - 1) - 0.5


def _noise(seed: int, generation: int, pairs: np.ndarray, size: int) -> np.ndarray:
    noise = np.empty((len(pairs), size), dtype=np.float32)
    for row, pair in zip(noise, pairs.tolist(), strict=True):
        seeding.generator(seed, "noise", generation, pair).standard_normal(
            dtype=np.float32, out=row
        )
    return noise


def _perturb(
    mean: np.ndarray, sigma: float, seed: int, generation: int, members: np.ndarray
) -> np.ndarray:
    pairs, index = np.unique(members // 2, return_inverse=True)
    noise = _noise(seed, generation, pairs, len(mean))[index]
    candidates: np.ndarray = mean + np.where(members % 2, -sigma, sigma)[:, None] * noise
    return candidates


def _expand(*source: Any) -> dict[str, np.ndarray]:
    return {"parameters": _perturb(*source).astype(np.float32)}
