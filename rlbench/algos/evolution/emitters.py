"""pyribs' emitters, which draw MAP-Elites' candidates, with their state as arrays and numbers."""

import copy
from typing import Any

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EmitterBase, EvolutionStrategyEmitter, GaussianEmitter
from ribs.emitters.opt import CMAEvolutionStrategy, SeparableCMAEvolutionStrategy

from rlbench.algos.evolution.mapelites_settings import MapElitesSettings

MAX_FULL_COVARIANCE = 300  # parameters; above it, CMA adapts a diagonal
RULES: dict[str, dict[str, Any]] = {
    "cma_mae": {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"},
    "cma_me": {"ranker": "2imp", "selection_rule": "filter", "restart_rule": "no_improvement"},
}
# The attributes of pyribs' CMA-ES that change, and those of its covariance.
ADAPTED = ("mean", "sigma", "pc", "ps", "current_eval")
DIAGONAL_COVARIANCE = ("cov",)
FULL_COVARIANCE = (
    "cov",
    "eigenbasis",
    "eigenvalues",
    "invsqrt",
    "condition_number",
    "updated_eval",
)


class Emitter:
    """One of the searches that fill an archive. Whenever it restarts, it does so at an elite.

    pyribs takes a generator wherever it takes a seed, so we can hold the one that it draws from.
    """

    def __init__(
        self, archive: GridArchive, start: np.ndarray, settings: MapElitesSettings, seed: int
    ) -> None:
        self.rng: Any = np.random.default_rng(seed)
        self.cma: Any = None
        self.diagonal = len(start) > MAX_FULL_COVARIANCE
        shared: dict[str, Any] = {
            "x0": start,
            "batch_size": settings.population // settings.emitters,
        }
        self.pyribs: EmitterBase
        if settings.variant == "map_elites":
            shared["seed"] = self.rng
            self.pyribs = GaussianEmitter(archive, sigma=settings.sigma, **shared)
        else:
            shared |= RULES[settings.variant]
            self.pyribs = EvolutionStrategyEmitter(
                archive, sigma0=settings.sigma, es=self._make_cma, seed=seed, **shared
            )

    def state(self) -> dict[str, Any]:
        """Return a copy of all that changes."""
        state = {"rng": self.rng.bit_generator.state}
        if self.cma:
            state["cma"] = {name: getattr(self.cma, name) for name in ADAPTED}
            state["covariance"] = {name: getattr(self.cma.cov, name) for name in self._covariance()}
        return copy.deepcopy(state)

    def restore(self, state: dict[str, Any]) -> None:
        state = copy.deepcopy(state)
        self.rng.bit_generator.state = state["rng"]
        if self.cma:
            for name in ADAPTED:
                setattr(self.cma, name, state["cma"][name])
            for name in self._covariance():
                setattr(self.cma.cov, name, state["covariance"][name])

    def _covariance(self) -> tuple[str, ...]:
        return DIAGONAL_COVARIANCE if self.diagonal else FULL_COVARIANCE

    def _make_cma(self, seed: np.random.SeedSequence, **arguments: Any) -> Any:
        """Build the CMA-ES that pyribs asks for, and keep it."""
        kind = SeparableCMAEvolutionStrategy if self.diagonal else CMAEvolutionStrategy
        self.rng = np.random.default_rng(seed)
        self.cma = kind(seed=self.rng, **arguments)
        return self.cma
