"""The numbers that explain how a gradient learner is doing."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench.kernels.jit import kernel

SATURATED = 0.99  # An action of this size, in [-1, 1], counts as lying at its bound.


class Log:
    """Numbers that are logged in each update, and reported as means."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[Any]] = defaultdict(list)

    def add(self, name: str, value: Tensor | np.ndarray | float) -> None:
        if isinstance(value, Tensor):  # It stays on its device, so that a GPU need not be awaited.
            value = value.detach().mean(dtype=torch.float32)
        elif isinstance(value, np.ndarray):
            value = value.mean()
        self._values[name].append(value)

    def take(self) -> dict[str, float]:
        """Return each name's mean since the last call."""
        means = {name: sum(map(float, own)) / len(own) for name, own in self._values.items()}
        self._values.clear()
        return means


def explained_variance(values: np.ndarray, targets: np.ndarray) -> float:
    """Return 1 for a perfect critic, and 0 for one that is no better than a constant."""
    _, variance = mean_and_variance(targets.ravel())
    _, unexplained = mean_and_variance((targets - values).ravel())
    return 1 - unexplained / variance if variance else 0.0


@kernel
def mean_and_variance(numbers: np.ndarray) -> tuple[float, float]:
    """Return both in one pass. NumPy's own calls would show in a round of a few milliseconds."""
    total = squares = 0.0
    for number in numbers:
        shift = np.float64(number) - numbers[0]
        total += shift
        squares += shift * shift
    mean_shift = total / len(numbers)
    return numbers[0] + mean_shift, max(squares / len(numbers) - mean_shift**2, 0.0)


def saturated_share(actions: np.ndarray) -> float:
    """Return the share of numbers that lie at a bound, for actions in [-1, 1]."""
    return np.count_nonzero(np.abs(actions) > SATURATED) / actions.size
