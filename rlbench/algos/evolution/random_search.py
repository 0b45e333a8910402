"""Random search: the best of independent draws. It is the floor of any comparison."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.strategy import check_start, rankable


class RandomSearch:
    """Draws around the start. The best so far plays too, so that all meet the same seeds."""

    def __init__(self, mean: ArrayLike, sigma: float, population: int, seed: int) -> None:
        self.start = check_start(mean, sigma, population)
        self.mean = self.start  # the best so far
        self.sigma = sigma
        self.population = population
        self.seed = seed
        self.generation = 0

    def ask(self) -> np.ndarray:
        rng = seeding.generator(self.seed, "noise", self.generation)
        draws = rng.normal(self.start, self.sigma, (self.population - 1, len(self.start)))
        self.asked = np.vstack([self.mean, draws])
        return self.asked

    def tell(self, fitness: ArrayLike) -> None:
        self.mean = self.asked[rankable(fitness, self.population).argmax()]
        self.generation += 1

    def state(self) -> dict[str, Any]:
        return {"mean": self.mean, "generation": self.generation}

    def restore(self, state: dict[str, Any]) -> None:
        self.mean = state["mean"]
        self.generation = state["generation"]
