"""MAP-Elites (Mouret and Clune 2015), CMA-ME and CMA-MAE (Fontaine et al.), on pyribs."""

import dataclasses
import math
from typing import Any, Self

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter
from ribs.schedulers import Scheduler

from rlbench import machine, seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.archive import Archive
from rlbench.algos.evolution import foreign
from rlbench.algos.evolution.es import EvolutionStrategy
from rlbench.algos.evolution.fitness import Evaluator
from rlbench.algos.evolution.mapelites_settings import MapElitesSettings, check_dimensions
from rlbench.algos.extras import Extras
from rlbench.algos.start import network_start
from rlbench.envs.descriptors import behaviour_of
from rlbench.errors import RunError

DEFAULT_CELLS = 2500
MAX_FULL_COVARIANCE = 300  # parameters; above it, CMA adapts a diagonal
EMITTERS: dict[str, Any] = {
    "cma_mae": {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"},
    "cma_me": {"ranker": "2imp", "selection_rule": "filter", "restart_rule": "no_improvement"},
}


class MapElites:
    """Keeps the best candidate of each cell of a grid over behaviour.

    The first generation is drawn around the start, and settles what the settings leave open.
    Emitters draw the later ones, and are ranked by what they add to an archive of their own.
    """

    def __init__(self, mean: np.ndarray, seed: int, settings: MapElitesSettings) -> None:
        self.start, self.seed, self.settings = np.asarray(mean, float), seed, settings
        self.elites: Any = None
        self.scheduler: Any = None

    @property
    def mean(self) -> np.ndarray:
        """The fittest elite."""
        return self.elites.best_elite["solution"] if self.elites else self.start

    def ask(self) -> np.ndarray:
        shape = self.settings.population, len(self.start)
        rng = seeding.generator(self.seed, "noise", 0)
        self.asked: np.ndarray = (
            self.scheduler.ask()
            if self.scheduler
            else rng.normal(self.start, self.settings.sigma, shape)
        )
        return self.asked

    def tell(self, fitness: np.ndarray, descriptors: np.ndarray) -> dict[str, float]:
        valid = np.isfinite(descriptors).all(axis=1)
        found = self.asked[valid], fitness[valid], descriptors[valid]
        if self.scheduler:
            self.scheduler.tell(np.where(valid, fitness, fitness.min()), np.nan_to_num(descriptors))
        elif valid.any():
            self._begin(*found[1:])
            self.scheduler.archive.add(*found)
        else:
            raise RunError("Every candidate's return or descriptors were NaN or infinite.")
        if valid.any():
            self.elites.add(*found)
        inside = (found[2] >= self.elites.lower_bounds) & (found[2] <= self.elites.upper_bounds)
        return {
            "coverage": float(self.elites.stats.coverage),
            "qd_score": float(self.elites.stats.qd_score),
            "outside_ranges": float((~inside.all(axis=1)).sum() / len(fitness)),
        }

    def state(self) -> dict[str, Any]:
        return foreign.freeze("ribs", (self.elites, self.scheduler))

    def restore(self, state: dict[str, Any]) -> None:
        self.elites, self.scheduler = foreign.thaw("ribs", state)

    def _begin(self, fitness: np.ndarray, descriptors: np.ndarray) -> None:
        own, count = self.settings, descriptors.shape[1]
        check_dimensions(count, cells=own.cells, ranges=own.ranges)
        least = fitness.min() if own.min_fitness is None else own.min_fitness
        grid: dict[str, Any] = {
            "solution_dim": len(self.start),
            "dims": own.cells or [max(int(DEFAULT_CELLS ** (1 / count)), 1)] * count,
            "ranges": own.ranges or _ranges_around(descriptors),
            "qd_score_offset": least,
            "seed": seeding.derive(self.seed, "archive"),
        }
        # CMA-MAE's thresholds rise slowly, so an emitter gains by staying near the best.
        annealing: Any = {"learning_rate": own.archive_rate, "threshold_min": least}
        searched = GridArchive(**grid, **(annealing if own.variant == "cma_mae" else {}))
        self.elites = GridArchive(**grid)
        self.scheduler = Scheduler(
            searched, [self._emitter(searched, n) for n in range(own.emitters)]
        )

    def _emitter(self, archive: Any, number: int) -> Any:
        own, seed = self.settings, seeding.derive(self.seed, "emitter", number)
        shared: Any = {"x0": self.start, "batch_size": own.population // own.emitters, "seed": seed}
        if own.variant == "map_elites":
            return GaussianEmitter(archive, sigma=own.sigma, **shared)
        es = "cma_es" if len(self.start) <= MAX_FULL_COVARIANCE else "sep_cma_es"
        return EvolutionStrategyEmitter(
            archive, sigma0=own.sigma, es=es, **EMITTERS[own.variant], **shared
        )


class MapElitesSearch(EvolutionStrategy):
    """Evolution around `MapElites`, which knows the task's descriptors and gives up its archive."""

    strategy: Any

    @classmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        super().check(setup, settings)
        behaviour = behaviour_of(setup.env)
        behaviour.reader()
        if behaviour.names:
            check_dimensions(len(behaviour.names), cells=settings.cells, ranges=settings.ranges)
        cells, size = math.prod(settings.cells or [DEFAULT_CELLS]), setup.architecture.size()
        machine.require_memory(
            48 * cells * size,  # two archives, and the copies that a checkpoint makes
            f"algo.cells: {cells:,} elites of {size:,} parameters",
            "Lower algo.cells, or use a smaller model.",
        )

    @classmethod
    def build(cls, context: Context, settings: Any) -> Self:
        (base, mean), known = network_start(context.setup), behaviour_of(context.setup.env)
        open_keys = [key for key in ("ranges", "min_fitness") if getattr(settings, key) is None]
        settings = dataclasses.replace(settings, **{key: getattr(known, key) for key in open_keys})
        strategy: Any = MapElites(mean, context.setup.seed, settings)
        return cls(Evaluator(context, settings), strategy, base, averaging=0.0)

    def extras(self, rows: list[dict[str, Any]]) -> Extras:
        return Extras({}, self.archive())

    def archive(self) -> Archive:
        elites = self.strategy.elites
        found, names = elites.data(), self.behaviour and self.behaviour.names
        order = np.argsort(found["index"])
        return Archive(
            names or tuple(f"descriptor_{n + 1}" for n in range(elites.measure_dim)),
            tuple(elites.dims.tolist()),
            np.c_[elites.lower_bounds, elites.upper_bounds],
            elites.int_to_grid_index(found["index"][order]),
            descriptors=found["measures"][order],
            fitness=found["objective"][order],
            parameters=found["solution"][order],
            base=self.base,
        )


def _ranges_around(descriptors: np.ndarray) -> np.ndarray:
    """Twice as wide as what has been seen."""
    low, high = descriptors.min(axis=0), descriptors.max(axis=0)
    margin = np.where(high > low, (high - low) / 2, 1.0)
    return np.column_stack([low - margin, high + margin])
