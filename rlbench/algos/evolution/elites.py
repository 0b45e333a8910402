"""MAP-Elites (Mouret and Clune 2015), CMA-ME and CMA-MAE (Fontaine et al.), on pyribs."""

import math
from typing import Any, NamedTuple

import numpy as np
from ribs.archives import GridArchive

from rlbench import seeding
from rlbench.algos.evolution.emitters import Emitter
from rlbench.algos.evolution.mapelites_settings import MapElitesSettings, check_dimensions
from rlbench.errors import DivergedError

DEFAULT_CELLS = 2500
EDGE_TOLERANCE = 1e-6  # by which pyribs moves a descriptor off a cell's edge, in a range of 1


class Grid(NamedTuple):
    """How behaviour is cut into cells."""

    shape: list[int]
    ranges: np.ndarray  # (descriptors, 2)
    min_fitness: float  # the zero of the QD score

    def new_archive(self, parameters: int, rng: Any = None) -> GridArchive:
        """Return an empty archive, for elites with so many parameters."""
        narrowest = np.ptp(self.ranges, axis=1).min()
        return GridArchive(
            solution_dim=parameters,
            dims=self.shape,
            ranges=self.ranges.tolist(),
            epsilon=EDGE_TOLERANCE * min(narrowest, 1.0),
            seed=rng,
        )


class MapElites:
    """Keeps the best candidate of each cell of a grid over behaviour.

    The first generation is drawn around the start, and settles what the settings leave open.
    Emitters draw the later ones, and rank their candidates by what those add to the archive.
    """

    def __init__(self, mean: np.ndarray, seed: int, settings: MapElitesSettings) -> None:
        self.start = np.asarray(mean, float)
        self.seed = seed
        self.settings = settings
        self.rng = np.random.default_rng(seeding.derive(seed, "archive"))  # It picks the parents.
        self.emitters: list[Emitter] = []  # They come with the grid, after the first generation.

    @property
    def mean(self) -> np.ndarray:
        """The fittest elite."""
        if not self.emitters:
            return self.start
        elites = self.elites.data(["solution", "objective"])
        return np.array(elites["solution"][elites["objective"].argmax()])

    def ask(self) -> np.ndarray:
        if self.emitters:
            self.asked = np.concatenate([emitter.pyribs.ask() for emitter in self.emitters])
        else:
            rng = seeding.generator(self.seed, "noise", 0)
            shape = (self.settings.population, len(self.start))
            self.asked = rng.normal(self.start, self.settings.sigma, shape)
        return self.asked

    def tell(self, fitness: np.ndarray, descriptors: np.ndarray) -> dict[str, float]:
        """Offer the candidates to the archive, and return its figures."""
        valid = np.isfinite(descriptors).all(axis=1)
        first = not self.emitters
        if first:
            self._begin(self._grid_around(fitness[valid], descriptors[valid]))

        status = np.zeros(len(fitness), np.int32)  # 2 for a new cell, 1 for a better elite, or 0
        gain = np.zeros(len(fitness))
        if valid.any():
            found = (self.asked[valid], fitness[valid], descriptors[valid])
            status[valid], gain[valid] = self._add(*found)
            gain[~valid] = gain[valid].min()
        if not first:
            self._tell_emitters(fitness, np.nan_to_num(descriptors), status, gain)

        low, high = self.grid.ranges.T
        outside = valid & ((descriptors < low) | (descriptors > high)).any(axis=1)
        return {
            "coverage": len(self.elites) / math.prod(self.grid.shape),
            "qd_score": float(np.sum(self.elites.data("objective") - self.grid.min_fitness)),
            "outside_ranges": float(outside.mean()),
        }

    def state(self) -> dict[str, Any] | None:
        if not self.emitters:
            return None
        return {
            "grid": self.grid._asdict(),
            "elites": self.elites.data(["solution", "objective", "measures"]),
            "thresholds": self.thresholds.copy(),
            "rng": self.rng.bit_generator.state,
            "emitters": [emitter.state() for emitter in self.emitters],
        }

    def restore(self, state: dict[str, Any] | None) -> None:
        if state is None:
            return
        self._begin(Grid(**state["grid"]))
        self._refill(state["elites"])
        self.thresholds = state["thresholds"].copy()
        self.rng.bit_generator.state = state["rng"]
        for emitter, own in zip(self.emitters, state["emitters"], strict=True):
            emitter.restore(own)

    def _grid_around(self, fitness: np.ndarray, descriptors: np.ndarray) -> Grid:
        """Return the settings' grid, completed from the first generation."""
        if not len(fitness):
            raise DivergedError("Every candidate's return or descriptors were NaN or infinite.")
        own = self.settings
        count = descriptors.shape[1]
        check_dimensions(count, cells=own.cells, ranges=own.ranges)
        return Grid(
            shape=own.cells or [max(int(DEFAULT_CELLS ** (1 / count)), 1)] * count,
            ranges=np.array(own.ranges, float) if own.ranges else _ranges_around(descriptors),
            min_fitness=float(fitness.min()) if own.min_fitness is None else own.min_fitness,
        )

    def _begin(self, grid: Grid) -> None:
        self.grid = grid
        self.elites = grid.new_archive(len(self.start), self.rng)
        self.thresholds = np.full(math.prod(grid.shape), float(grid.min_fitness))
        seeds = [seeding.derive(self.seed, "emitter", n) for n in range(self.settings.emitters)]
        self.emitters = [Emitter(self.elites, self.start, self.settings, seed) for seed in seeds]

    def _add(
        self, candidates: np.ndarray, fitness: np.ndarray, descriptors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add candidates to the archive. Return the status and the gain that rank them."""
        added = self.elites.add(candidates, fitness, descriptors)
        if self.settings.variant != "cma_mae":
            return added["status"], added["value"]
        cells = self.elites.index_of(descriptors)
        gain = fitness - self.thresholds[cells]
        passed = gain > 0
        anneal(self.thresholds, cells[passed], fitness[passed], self.settings.archive_rate)
        return passed.astype(np.int32), gain

    def _tell_emitters(
        self, fitness: np.ndarray, descriptors: np.ndarray, status: np.ndarray, gain: np.ndarray
    ) -> None:
        shares = np.split(np.arange(len(fitness)), len(self.emitters))
        for emitter, own in zip(self.emitters, shares, strict=True):
            added = {"status": status[own], "value": gain[own]}
            emitter.pyribs.tell(self.asked[own], fitness[own], descriptors[own], added)

    def _refill(self, elites: dict[str, np.ndarray]) -> None:
        """Add elites in their order, by which parents are drawn. pyribs sorts a batch by cell."""
        cells = self.elites.index_of(elites["measures"])
        descents = np.flatnonzero(np.diff(cells) < 0) + 1
        for batch in np.split(np.arange(len(cells)), descents):
            self.elites.add(**{name: column[batch] for name, column in elites.items()})


def anneal(thresholds: np.ndarray, cells: np.ndarray, fitness: np.ndarray, rate: float) -> None:
    """Raise each cell's threshold towards the mean fitness of the candidates that passed it.

    This is CMA-MAE's batch update. The thresholds rise slowly, so an emitter gains by staying near
    the best. pyribs has it too, but its thresholds can be read and not restored.
    """
    raised, place, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.bincount(place, weights=fitness) / counts
    kept = (1 - rate) ** counts
    thresholds[raised] = kept * thresholds[raised] + (1 - kept) * means


def _ranges_around(descriptors: np.ndarray) -> np.ndarray:
    """Return ranges that are twice as wide as what has been seen."""
    low = descriptors.min(axis=0)
    high = descriptors.max(axis=0)
    margin = np.where(high > low, (high - low) / 2, 1.0)
    return np.column_stack([low - margin, high + margin])
