"""CMA-ES (Hansen and Ostermeier 2001), on pycma."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from numpy.typing import ArrayLike

from rlbench import seeding
from rlbench.algos.evolution.settings import RULED_IN_A_SEARCH, Decay, StrategySettings
from rlbench.algos.evolution.strategy import check_start, rankable
from rlbench.errors import InputError
from rlbench.settings import Population, Positive
from rlbench.system import startup

MAX_FULL_COVARIANCE = 6000  # parameters; beyond it one eigendecomposition takes a minute
MAX_CONDITION = 1e12  # of the covariance, so that its smallest eigenvalue outlasts rounding
MAX_VARIANCE_RATIO = 1e8  # beyond it, pycma moves the variances into a vector of scales


@dataclass(frozen=True)
class CMASettings(StrategySettings):
    """The keys of conf/algo/cma.yaml."""

    STRUCTURAL = ("population", "sigma")
    RULED = (*RULED_IN_A_SEARCH, "sigma", "diagonal")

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

    def idle_keys(self) -> dict[str, str]:
        if self.sigma_decay in (None, 1):
            return {"algo.sigma_floor": "sigma does not decay (see algo.sigma_decay)"}
        return {}


class CMAES:
    """CMA-ES, which maximises any function by `ask` and `tell`.

    Args:
        mean (ArrayLike): The vector at which the search starts.
        sigma: The initial step size.
        population: The number of candidates in a generation, at least 3.
        diagonal: Whether to adapt only the covariance's diagonal, which takes time and memory
            linear in the parameters. `None` does so above 6,000, where a full one would not fit.
        sigma_decay: A factor on the step size in each generation. Candidates then come in mirrored
            pairs, and both changes suit noisy fitness. With `None`, the step size adapts itself.
        sigma_floor: The step size at which that decay ends.
        seed: The same seed gives the same search. NumPy's global generator is never used.
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: float = 0.5,
        *,
        population: int = 32,
        diagonal: bool | None = None,
        sigma_decay: float | None = None,
        sigma_floor: float = 0.01,
        seed: int = 0,
    ) -> None:
        if population < 3:
            raise ValueError(f"population must be at least 3, got {population}.")
        if sigma_decay is not None and not 0 < sigma_decay <= 1:
            raise ValueError(f"sigma_decay must be above 0 and at most 1, got {sigma_decay}.")
        start = check_start(mean, sigma, population)
        self._first_sigma = sigma
        self._population = population
        self._diagonal = len(start) > MAX_FULL_COVARIANCE if diagonal is None else diagonal
        self._decay = sigma_decay
        self._floor = min(sigma_floor, sigma)
        self._random = np.random.RandomState(seeding.derive(seed, "cma"))
        self._search = self._new_search(start)
        self._asked: list[np.ndarray] = []

    @property
    def mean(self) -> np.ndarray:
        """The centre of the search distribution."""
        return np.array(self._search.mean)

    @property
    def sigma(self) -> float:
        """The mean standard deviation of a parameter."""
        return float(np.mean(self._search.stds))

    def ask(self) -> np.ndarray:
        """Return a new population, of shape (candidates, parameters)."""
        self._asked = self._search.ask()
        if self._decay is not None:  # Mirrored pairs would shrink a step size that adapts.
            pairs = len(self._asked) // 2
            self._asked[-pairs:] = [2 * self._search.mean - x for x in self._asked[:pairs]]
        return np.array(self._asked)

    def tell(self, fitness: ArrayLike) -> None:
        """Adapt the search distribution to a generation's fitness.

        Args:
            fitness (ArrayLike): One number for each candidate of the last `ask`. Higher is better,
                and NaN and infinity count as the worst.
        """
        if not self._asked:
            raise RuntimeError("Call ask before each tell.")
        values = rankable(fitness, len(self._asked))
        if np.ptp(values) > 0:  # If all are equal, there is nothing to learn from.
            sigma = self.sigma
            self._search.tell(self._asked, (-values).tolist(), check_points=False)
            if not self._diagonal:
                self._search.sm.limit_condition(MAX_CONDITION)
            if self._decay is not None:
                self._search.sigma *= max(sigma * self._decay, self._floor) / self.sigma
        self._asked = []

    def state(self) -> dict[str, Any]:
        """Return a copy of all that changes, as numbers and arrays."""
        search = self._search
        return {
            "mean": self.mean,
            "random": self._random.get_state(legacy=False),
            "asked": np.array(self._asked),
            "adapted": adapted_state(search, self._diagonal) if search.countiter else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state` of a search with the same arguments."""
        search = self._new_search(state["mean"])
        if state["adapted"]:
            # pycma completes its weights and learning rates in its first generation.
            search.tell(search.ask(), list(range(self._population)), check_points=False)
        self._asked = list(np.array(state["asked"]))
        if self._asked:
            search.ask()  # It takes no `tell` without one.
        if state["adapted"]:
            _set_adapted(search, state["adapted"])
        search.mean = np.array(state["mean"])
        self._random.set_state(state["random"])
        self._search = search

    def _new_search(self, mean: np.ndarray) -> Any:
        # pycma would spend a second on its plots, and on a function of which it has a version.
        cma = startup.import_without("cma", "scipy.stats", "matplotlib")
        options = {
            "popsize": self._population,
            "CMA_diagonal": self._diagonal,
            # pycma's other step-size rule compares two samples, which noisy returns mislead.
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "CMA_mirrors": 0,
            # Its cure for a badly conditioned covariance is a change of coordinates, after which
            # its mean and deviations are not those of the candidates. `tell` has another.
            "conditioncov_alleviate": [MAX_VARIANCE_RATIO, 0],
            "seed": np.nan,  # Any number would reseed the global generator.
            "randn": self._random.randn,
            "verbose": -9,
        }
        return cma.CMAEvolutionStrategy(mean, self._first_sigma, options)


def adapted_state(search: Any, diagonal: bool) -> dict[str, Any]:
    """Return a copy of what pycma has learned, apart from the mean."""
    adapted = {
        "generations": search.countiter,
        "sigma": search.sigma,
        "scales": np.array(search.sigma_vec.scaling),
        "sigma_path": np.array(search.adapt_sigma.ps),
        "covariance_path": np.array(search.pc),
    }
    if not diagonal:
        sampler = search.sm
        adapted["covariance"] = {
            "matrix": np.array(sampler.C),
            "axes": np.array(sampler.B),
            "axis_lengths": np.array(sampler.D),
            "decomposed_at": sampler.last_update,
        }
    return adapted


def _set_adapted(search: Any, adapted: dict[str, Any]) -> None:
    """Give pycma what `adapted_state` took from it."""
    search.countiter = adapted["generations"]
    search.countevals = search.countiter * search.popsize
    search.sigma = adapted["sigma"]
    search.sigma_vec = type(search.sigma_vec)(adapted["scales"])
    search.adapt_sigma.ps = np.array(adapted["sigma_path"])
    search.pc = np.array(adapted["covariance_path"])
    if covariance := adapted.get("covariance"):
        sampler = search.sm
        sampler.C = np.array(covariance["matrix"])
        sampler.B = np.array(covariance["axes"], order="F")  # as pycma has it, for the same sums
        sampler.D = np.array(covariance["axis_lengths"])
        sampler.last_update = covariance["decomposed_at"]
        sampler.count_tell = search.countiter
        search.dC = np.diag(sampler.C)
