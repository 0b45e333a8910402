"""PGPE (Sehnke et al. 2010) with the ClipUp optimiser (Toklu et al. 2020)."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Lt, MultipleOf
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.openes import centred_ranks
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import check_start, rankable
from rlbench.settings import NonNegative, Population, Positive

Fraction = Annotated[float, Ge(0), Lt(1)]
RADIUS = 15.0  # times `max_speed`: the first distance of a candidate from the mean


@dataclass(frozen=True)
class PGPESettings(StrategySettings):
    """The keys of conf/algo/pgpe.yaml."""

    STRUCTURAL = ("population", "sigma")

    population: Annotated[Population, MultipleOf(2)]
    sigma: Positive | None  # type: ignore[assignment]
    max_speed: Positive
    momentum: Fraction
    sigma_rate: NonNegative
    sigma_max_change: Fraction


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
        self.sigmas, self.velocity = np.full_like(self.mean, sigma), np.zeros_like(self.mean)
        self.population, self.seed, self.generation = population, seed, 0
        self.max_speed, self.momentum = max_speed, momentum
        self.sigma_rate, self.sigma_max_change = sigma_rate, sigma_max_change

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
        spread = (plus + minus) / 2 @ (self.noise**2 / self.sigmas - self.sigmas) / len(plus)
        limit = self.sigma_max_change * self.sigmas
        self.sigmas = self.sigmas + (self.sigma_rate * spread).clip(-limit, limit)
        self._clip_up((plus - minus) @ self.noise)
        self.generation += 1

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("mean", "sigmas", "velocity", "generation")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in self.state()})

    def _clip_up(self, gradient: np.ndarray) -> None:
        """Momentum on the gradient's direction alone, with a limit on the speed."""
        if not (length := np.linalg.norm(gradient)):  # On a flat landscape we stay where we are.
            return
        velocity = self.momentum * self.velocity + self.max_speed / 2 * gradient / length
        self.velocity = velocity / max(np.linalg.norm(velocity) / self.max_speed, 1.0)
        self.mean = self.mean + self.velocity
