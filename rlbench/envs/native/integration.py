"""Integrating the equations of motion of staged simulators."""

from collections.abc import Callable

import numpy as np


def runge_kutta(
    rates: Callable[[np.ndarray], np.ndarray], state: np.ndarray, duration: float
) -> np.ndarray:
    """Return the state after one step of the classical method of the fourth order."""
    first = rates(state)
    second = rates(state + duration / 2 * first)
    third = rates(state + duration / 2 * second)
    fourth = rates(state + duration * third)
    moved: np.ndarray = state + duration / 6 * (first + 2 * (second + third) + fourth)
    return moved
