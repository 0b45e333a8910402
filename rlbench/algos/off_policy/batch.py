"""What goes into one update, and what comes out of it."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

Array = TypeVar("Array", Tensor, np.ndarray)  # A compiled twin takes arrays.


class Batch(NamedTuple, Generic[Array]):
    """The n-step transitions that one off-policy update learns from, with a row for each.

    Attributes:
        inputs: The observations, flattened and normalised, of shape (rows, inputs).
        actions: Numbers in [-1, 1] of shape (rows, size), or for DQN indices of shape (rows,).
        rewards: The discounted sum R = Σ γᵏ r over up to n steps, in the critic's units.
        discounts: The weight of the next value: γⁿ, or 0 after a termination.
        next_inputs: The observations after those steps.
        weights: The importance weights of prioritised replay, or else ones.
        entropies: For SAC, -Σ γᵏ log π over the intermediate steps. Otherwise zeros.
        next_allowed: For DQN, the action masks that go with `next_inputs`, or `None`.
    """

    inputs: Array
    actions: Array
    rewards: Array
    discounts: Array
    next_inputs: Array
    weights: Array
    entropies: Array
    next_allowed: Array | None = None


class Fit(NamedTuple):
    """How the first critic did on each row, in its own units."""

    values: np.ndarray
    targets: np.ndarray
    errors: np.ndarray  # They are also the rows' priorities.

    @classmethod
    def of(cls, values: np.ndarray, targets: np.ndarray) -> "Fit":
        """Return the fit whose errors are the values' distances from the targets."""
        return cls(values, targets, np.abs(values - targets))
