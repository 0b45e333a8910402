"""An archive of elites, as an algorithm hands it to the run folder."""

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
