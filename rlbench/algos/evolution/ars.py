"""Augmented random search, V2-t (Mania et al. 2018, Algorithm 2).

V2 is the normalising of observations, which `algo.normalise` does for every strategy.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import MultipleOf
from numpy.typing import ArrayLike

from rlbench.algos.evolution.mirrored import MirroredSearch
from rlbench.algos.evolution.settings import RULED_IN_A_SEARCH, StrategySettings
from rlbench.algos.evolution.strategy import rankable
from rlbench.algos.settings import Capabilities
from rlbench.errors import InputError
from rlbench.settings import Count, Population, Positive


@dataclass(frozen=True)
class ARSSettings(StrategySettings):
    """The keys of conf/algo/ars.yaml."""

    RULED = RULED_IN_A_SEARCH

    population: Annotated[Population, MultipleOf(2)]
    top_directions: Count | None
    learning_rate: Positive

    @property
    def capabilities(self) -> Capabilities:
        return super().capabilities._replace(default_model="linear")

    def check_size(self, size: int) -> None:
        if (self.top_directions or 0) > self.population // 2:
            raise InputError(
                f"algo.top_directions: must be at most half of algo.population, which is "
                f"{self.population}; got {self.top_directions}."
            )


class ARS(MirroredSearch):
    """Steps along the best directions, each by the difference between its two returns."""

    def __init__(
        self,
        mean: ArrayLike,
        sigma: float,
        population: int,
        top_directions: int | None,
        learning_rate: float,
        seed: int,
    ) -> None:
        super().__init__(mean, sigma, population, seed)
        self._sigma = sigma
        self._rate = learning_rate
        self._top = top_directions or max(population // 4, 1)

    @property
    def sigma(self) -> float:
        return self._sigma

    def tell(self, fitness: ArrayLike) -> None:
        pairs = rankable(fitness, self._population).reshape(-1, 2)
        best = np.argsort(-pairs.max(axis=1), kind="stable")[: self._top]  # line 6
        returns = pairs[best]
        if (spread := returns.std()) > 0:  # with all equal there is nothing to learn from
            step = (returns[:, 0] - returns[:, 1]) @ self._directions(best)
            self._mean = self._mean + self._rate / (len(best) * spread) * step  # line 7
        self._generation += 1
