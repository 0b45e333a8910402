"""An archive of elites, as an algorithm hands it to the run folder."""

import math
from typing import NamedTuple

import numpy as np

from rlbench.policies.policy import PolicyData


class Archive(NamedTuple):
    """A grid over descriptors. The arrays have a row for each cell that is filled."""

    names: tuple[str, ...]
    shape: tuple[int, ...]
    ranges: np.ndarray  # (descriptors, 2)
    cells: np.ndarray
    descriptors: np.ndarray
    fitness: np.ndarray
    parameters: np.ndarray
    base: PolicyData  # an elite but for its parameters
    min_fitness: float  # the zero of the QD score
    episodes: int  # on which each elite's fitness and descriptors were measured

    def summary(self) -> dict[str, float]:
        """Return the figures that a run's record holds."""
        return {
            "elites": len(self.cells),
            "coverage": len(self.cells) / math.prod(self.shape),
            "qd_score": float(np.sum(self.fitness - self.min_fitness)),
            "episodes": self.episodes,
        }
