"""A plain genetic algorithm (Such et al. 2017): truncation selection and Gaussian mutation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import check_start, rankable
from rlbench.errors import InputError
from rlbench.settings import Count


@dataclass(frozen=True)
class GASettings(StrategySettings):
    """The keys of conf/algo/ga.yaml."""

    parents: Count | None
    finalists: Count | None

    def check_size(self, size: int) -> None:
        for key in ("parents", "finalists"):
            if (count := getattr(self, key) or 0) >= self.population:
                raise InputError(
                    f"algo.{key}: must be below algo.population ({self.population}); got {count}."
                )


class GA:
    """Children are mutants of the best. The very best also play again, unchanged, on new seeds.

    Whichever of those finalists then does best is the elite, so luck alone cannot make one.
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: float,
        population: int,
        parents: int | None,
        finalists: int | None,
        seed: int,
    ) -> None:
        self.mean = check_start(mean, sigma, population)  # the elite
        self.sigma = sigma
        self.population = population
        self.seed = seed
        self.generation = 0
        self.parent_count = parents or max(population // 8, 1)
        self.finalist_count = finalists or max(population // 16, 1)
        self.parents = self.mean[None]
        self.finalists = self.mean[None]

    def ask(self) -> np.ndarray:
        rng = seeding.generator(self.seed, "noise", self.generation)
        chosen = rng.choice(self.parents, self.population - len(self.finalists))
        self.asked = np.vstack([self.finalists, rng.normal(chosen, self.sigma)])
        return self.asked

    def tell(self, fitness: ArrayLike) -> None:
        values = rankable(fitness, self.population)
        elite = values[: len(self.finalists)].argmax()
        ranking = np.argsort(-values, kind="stable")
        self.mean = self.asked[elite]
        self.parents = self.asked[ranking[: self.parent_count]]
        challengers = ranking[ranking != elite][: self.finalist_count]
        self.finalists = self.asked[[elite, *challengers][: self.population - 1]]
        self.generation += 1

    def state(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("mean", "parents", "finalists", "generation")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in self.state()})
