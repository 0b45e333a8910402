"""CMA-ES (Hansen and Ostermeier 2001), on pycma."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from numpy.typing import ArrayLike

from rlbench import seeding, startup
from rlbench.algos.evolution import foreign
from rlbench.algos.evolution.settings import Decay, StrategySettings
from rlbench.algos.evolution.strategy import check_start, rankable
from rlbench.errors import InputError
from rlbench.settings import Population, Positive

MAX_FULL_COVARIANCE = 6000  # parameters; beyond it one eigendecomposition takes a minute


@dataclass(frozen=True)
class CMASettings(StrategySettings):
    """The keys of conf/algo/cma.yaml."""

    STRUCTURAL = ("population", "sigma")

    population: Annotated[Population, Ge(3)]
    diagonal: bool
    sigma_decay: Decay | None
    sigma_floor: Positive

    def check_size(self, size: int) -> None:
        if not self.diagonal and size > MAX_FULL_COVARIANCE:
            raise InputError(
                f"algo.diagonal: full covariance over {size:,} parameters needs about "
                f"{48 * size**2 / 1e9:,.1f} GB of memory, and the limit is "
                f"{MAX_FULL_COVARIANCE:,} parameters. Use algo.diagonal=true, algo=openes, "
                "or a smaller model."
            )


class CMAES:
    """Maximises by ask and tell. With `diagonal`, time and memory are linear in the parameters.

    The step size adapts itself, unless `sigma_decay` multiplies it each generation, down to
    `sigma_floor`. Candidates then come in mirrored pairs. Both suit noisy fitness.

    The same seed gives the same search, and NumPy's global generator is never touched.
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: float = 0.5,
        *,
        population: int = 32,
        diagonal: bool = False,
        sigma_decay: float | None = None,
        sigma_floor: float = 0.01,
        seed: int = 0,
    ) -> None:
        # pycma would spend a second on loading one function, of which it has its own version.
        cma = startup.import_without("cma", "scipy.stats")
        if population < 3:
            raise ValueError(f"population must be at least 3, got {population}.")
        if sigma_decay is not None and not 0 < sigma_decay <= 1:
            raise ValueError(f"sigma_decay must be above 0 and at most 1, got {sigma_decay}.")
        self._decay, self._floor = sigma_decay, min(sigma_floor, sigma)
        options = {
            "popsize": population,
            "CMA_diagonal": diagonal,
            # pycma's other step-size rule compares two samples, which noisy returns mislead.
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "CMA_mirrors": 0,
            "seed": np.nan,  # any number would reseed the global generator
            "randn": np.random.RandomState(seeding.derive(seed, "cma")).randn,
            "verbose": -9,
        }
        self._search = cma.CMAEvolutionStrategy(
            check_start(mean, sigma, population), sigma, options
        )
        self._asked: list[np.ndarray] = []

    @property
    def mean(self) -> np.ndarray:
        return np.array(self._search.mean)

    @property
    def sigma(self) -> float:
        """The mean standard deviation of a parameter."""
        return float(np.mean(self._search.stds))

    def ask(self) -> np.ndarray:
        self._asked = self._search.ask()
        if self._decay is not None:  # mirrored pairs would shrink a step size that adapts
            pairs = len(self._asked) // 2
            self._asked[-pairs:] = [2 * self._search.mean - x for x in self._asked[:pairs]]
        return np.array(self._asked)

    def tell(self, fitness: ArrayLike) -> None:
        if not self._asked:
            raise RuntimeError("Call ask before each tell.")
        values = rankable(fitness, len(self._asked))
        if np.ptp(values) > 0:  # with all equal there is nothing to learn from
            sigma = self.sigma
            self._search.tell(self._asked, (-values).tolist(), check_points=False)
            if self._decay is not None:
                self._search.sigma *= max(sigma * self._decay, self._floor) / self.sigma
        self._asked = []

    def state(self) -> Any:
        return foreign.freeze("cma", (self._search, self._asked))

    def restore(self, state: Any) -> None:
        self._search, self._asked = foreign.thaw("cma", state)
