"""OpenAI-ES (Salimans et al. 2017): gradient ascent on Gaussian-smoothed fitness."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import MultipleOf
from numpy.typing import ArrayLike

from rlbench.algos.evolution.mirrored import MirroredSearch
from rlbench.algos.evolution.settings import RULED_IN_A_SEARCH, Decay, StrategySettings
from rlbench.algos.evolution.strategy import rankable
from rlbench.settings import NonNegative, Population, Positive

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8
WIDENING = 1.25  # of the noise and the step, after a generation in which all candidates tie
NARROWING = 0.98  # after any other, until they are back on their schedules
WIDEST = 2.0  # The noise stops growing at this multiple of the weights' root mean square.


@dataclass(frozen=True)
class OpenESSettings(StrategySettings):
    """The keys of conf/algo/openes.yaml."""

    RULED = (*RULED_IN_A_SEARCH, "sigma", "learning_rate")

    population: Annotated[Population, MultipleOf(2)]
    learning_rate: Positive
    optimiser: Literal["adam", "sgd"]
    weight_penalty: NonNegative
    sigma_decay: Decay
    sigma_floor: Positive
    learning_rate_decay: Decay
    learning_rate_floor: NonNegative

    def idle_keys(self) -> dict[str, str]:
        return {
            f"algo.{name}_floor": f"algo.{name}_decay is 1"
            for name in ("sigma", "learning_rate")
            if getattr(self, f"{name}_decay") == 1
        }


class Schedule(NamedTuple):
    """A number that is multiplied by `decay` in each generation, down to a floor."""

    start: float
    decay: float
    floor: float

    def at(self, generation: int) -> float:
        return max(self.start * self.decay**generation, min(self.floor, self.start))


class OpenES(MirroredSearch):
    """OpenAI's evolution strategy, which maximises any function by `ask` and `tell`.

    It estimates a gradient from mirrored noise and centred ranks. While all candidates tie, the
    mean stays and the noise grows, so that the search can leave a plateau.

    Args:
        mean (ArrayLike): The vector at which the search starts.
        sigma: The initial standard deviation of the noise.
        population: The number of candidates in a generation. It must be even.
        learning_rate: The optimiser's initial learning rate.
        optimiser: `"adam"` or `"sgd"`.
        weight_penalty: Each candidate's fitness loses this times its mean squared parameter. If a
            generation's fitness spans less than 1, the penalty shrinks in proportion, so that it
            never outweighs rewards in small units.
        sigma_decay: A factor on `sigma` in each generation.
        sigma_floor: The value at which that decay ends.
        learning_rate_decay: A factor on `learning_rate` in each generation.
        learning_rate_floor: The value at which that decay ends.
        seed: The same seed gives the same search.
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
        super().__init__(mean, sigma, population, seed)
        if optimiser not in ("adam", "sgd"):
            raise ValueError(f"optimiser must be 'adam' or 'sgd', got {optimiser!r}.")
        self._penalty = weight_penalty
        self._adam = optimiser == "adam"
        self._sigma = Schedule(sigma, sigma_decay, sigma_floor)
        self._rate = Schedule(learning_rate, learning_rate_decay, learning_rate_floor)
        self._updates = 0
        self._width = 1.0  # a factor on both schedules
        self._moments = np.zeros((2, len(self._mean)))

    @property
    def sigma(self) -> float:
        return self._width * self._sigma.at(self._generation)

    def tell(self, fitness: ArrayLike) -> None:
        """Take one step along the gradient that a generation's fitness gives.

        Args:
            fitness (ArrayLike): One number for each candidate of the last `ask`. Higher is better,
                and NaN and infinity count as the worst.
        """
        values = rankable(fitness, self._population)
        if np.ptp(values) > 0:
            self._ascend(self._gradient(values))
            self._width = max(self._width * NARROWING, 1.0)
        else:
            self._look_further()
        self._generation += 1

    def state(self) -> dict[str, Any]:
        own = {"moments": self._moments.copy(), "updates": self._updates, "width": self._width}
        return super().state() | own

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._moments = state["moments"].copy()
        self._updates = state["updates"]
        self._width = state["width"]

    def _look_further(self) -> None:
        """Drop the momentum that led onto a plateau, and widen the noise."""
        self._moments[0] = 0
        if self.sigma < WIDEST * np.sqrt(np.mean(self._mean**2)):
            self._width *= WIDENING

    def _gradient(self, fitness: np.ndarray) -> np.ndarray:
        sigma = self.sigma
        noise = self._directions(np.arange(self._population // 2))
        # |mean ± sigma noise|² for each pair, without building the population.
        common = self._mean @ self._mean + sigma**2 * np.einsum("ij,ij->i", noise, noise)
        cross = 2 * sigma * (noise @ self._mean.astype(np.float32))
        squares = np.stack([common + cross, common - cross], axis=1).ravel()
        penalty = self._penalty * min(np.ptp(fitness), 1.0)
        ranks = centred_ranks(fitness - penalty * squares / len(self._mean))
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
        self._mean = self._mean + self._width * self._rate.at(self._generation) * gradient


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks spread over [-0.5, 0.5], with ties sharing their mean."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: np.ndarray = (np.cumsum(counts) - (counts + 1) / 2)[group]
    return ranks / (len(values) - 1) - 0.5
