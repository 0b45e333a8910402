"""What goes into one update, and what comes out of it."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

Array = TypeVar("Array", Tensor, np.ndarray)  # A compiled twin takes arrays.


class Batch(NamedTuple, Generic[Array]):
    """N-step transitions, with normalised inputs, and rewards in the critic's units."""

    inputs: Array  # (rows, inputs)
    actions: Array  # (rows, size) in [-1, 1], or for DQN (rows,) indices
    rewards: Array  # (rows,) R = Σ γᵏ r, over up to n steps
    discounts: Array  # (rows,) γⁿ, or 0 after a termination
    next_inputs: Array  # after those steps
    weights: Array  # (rows,) prioritised replay's importance weights, or else ones
    entropies: Array  # (rows,) for SAC, -Σ γᵏ log π over the steps between; or else zeros
    next_allowed: Array | None = None  # for DQN, the action masks that go with `next_inputs`


class Fit(NamedTuple):
    """How the first critic did on each row, in its own units."""

    values: np.ndarray
    targets: np.ndarray
    errors: np.ndarray  # They are also the rows' priorities.

    @classmethod
    def of(cls, values: np.ndarray, targets: np.ndarray) -> "Fit":
        """Return the fit whose errors are the values' distances from the targets."""
        return cls(values, targets, np.abs(values - targets))
