"""The numbers of an environment's `info`, added up over each episode.

They travel among an episode's `counts`, under `info/<name>`, as rows of three columns. A row of
zeros says that the episode has not given that number.
"""

import numpy as np

from rlbench.envs.info_numbers import InfoNumbers
from rlbench.kernels.jit import kernel

PREFIX = "info/"
SUM, STEPS, LAST = range(3)  # over the steps that gave a finite value
MAX_NAMES = 32  # An environment may make up new keys without end.


def add(counts: dict[str, np.ndarray], size: int, lanes: np.ndarray, numbers: InfoNumbers) -> None:
    """Add a step of some lanes to the counts of a batch that has `size` lanes."""
    for name, values in numbers.items():
        key = PREFIX + name
        if key not in counts:
            if len(counts) >= MAX_NAMES:
                continue
            counts[key] = np.zeros((size, 3))
        _add(counts[key], lanes, values)


def figures(counts: dict[str, np.ndarray]) -> dict[str, float]:
    """Return an episode's mean, sum and last value of each number, averaged over the episodes.

    An episode that never gave a number has a sum of 0, and no say in the other two.
    """
    keys = sorted(key for key in counts if key.startswith(PREFIX) and counts[key][:, STEPS].any())
    found = {}
    for key in keys[:MAX_NAMES]:
        name = key.removeprefix(PREFIX)
        totals = counts[key][counts[key][:, STEPS] > 0]
        found[key] = float((totals[:, SUM] / totals[:, STEPS]).sum()) / len(totals)
        found[f"info_sum/{name}"] = float(totals[:, SUM].sum()) / len(counts[key])
        found[f"info_last/{name}"] = float(totals[:, LAST].sum()) / len(totals)
    return found


@kernel
def _add(totals: np.ndarray, lanes: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(lanes)):
        if np.isfinite(values[row]):
            lane = np.uint64(lanes[row])  # An unsigned index needs no test for negatives.
            totals[lane, SUM] += values[row]
            totals[lane, STEPS] += 1
            totals[lane, LAST] = values[row]
