"""PGPE (Sehnke et al. 2010) with the ClipUp optimiser (Toklu et al. 2020)."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Lt, MultipleOf
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.openes import centred_ranks
from rlbench.algos.evolution.settings import RULED_IN_A_SEARCH, StrategySettings
from rlbench.algos.evolution.strategy import check_start, rankable
from rlbench.settings import NonNegative, Population, Positive

Fraction = Annotated[float, Ge(0), Lt(1)]
RADIUS = 15.0  # times `max_speed`: the first distance of a candidate from the mean


@dataclass(frozen=True)
class PGPESettings(StrategySettings):
    """The keys of conf/algo/pgpe.yaml."""

    STRUCTURAL = ("population", "sigma")
    RULED = RULED_IN_A_SEARCH

    population: Annotated[Population, MultipleOf(2)]
    sigma: Positive | None  # type: ignore[assignment]
    max_speed: Positive
    momentum: Fraction
    sigma_rate: NonNegative
    sigma_max_change: Fraction

    def idle_keys(self) -> dict[str, str]:
        if not self.sigma_rate and self.sigma_max_change:
            return {"algo.sigma_max_change": "algo.sigma_rate is 0"}
        if self.sigma_rate and not self.sigma_max_change:
            return {"algo.sigma_rate": "algo.sigma_max_change is 0"}
        return {}


class PGPE:
    """Climbs a Gaussian's mean and each parameter's deviation, from ranked, mirrored samples."""

    def __init__(
        self,
        mean: ArrayLike,
        sigma: float | None,
        population: int,
        max_speed: float,
        momentum: float,
        sigma_rate: float,
        sigma_max_change: float,
        seed: int,
    ) -> None:
        sigma = sigma or RADIUS * max_speed / math.sqrt(np.size(mean))
        self.mean = check_start(mean, sigma, population)
        self.sigmas = np.full_like(self.mean, sigma)
        self.velocity = np.zeros_like(self.mean)
        self.generation = 0
        self.population = population
        self.seed = seed
        self.max_speed = max_speed
        self.momentum = momentum
        self.sigma_rate = sigma_rate
        self.sigma_max_change = sigma_max_change

    @property
    def sigma(self) -> float:
        return float(self.sigmas.mean())

    def ask(self) -> np.ndarray:
        rng = seeding.generator(self.seed, "noise", self.generation)
        self.noise = self.sigmas * rng.standard_normal((self.population // 2, len(self.mean)))
        pairs = np.stack([self.mean + self.noise, self.mean - self.noise], axis=1)
        return pairs.reshape(self.population, -1)

    def tell(self, fitness: ArrayLike) -> None:
        plus, minus = centred_ranks(rankable(fitness, self.population)).reshape(-1, 2).T
        # Centred ranks have a mean of 0, so they need no baseline.
        sigma_scores = self.noise**2 / self.sigmas - self.sigmas
        sigma_gradient = (plus + minus) / 2 @ sigma_scores / len(plus)
        limit = self.sigma_max_change * self.sigmas
        self.sigmas = self.sigmas + (self.sigma_rate * sigma_gradient).clip(-limit, limit)
        self._clip_up((plus - minus) @ self.noise)
        self.generation += 1

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("mean", "sigmas", "velocity", "generation")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in self.state()})

    def _clip_up(self, gradient: np.ndarray) -> None:
        """Step with momentum on the gradient's direction alone, under a limit on the speed."""
        if not (length := np.linalg.norm(gradient)):  # On a flat landscape we stay where we are.
            return
        velocity = self.momentum * self.velocity + self.max_speed / 2 * gradient / length
        self.velocity = velocity / max(np.linalg.norm(velocity) / self.max_speed, 1.0)
        self.mean = self.mean + self.velocity
