"""Vectors of three and of six numbers, any of which may be staged.

Six numbers are an angular part and then a linear one. A **motion** is a spin
and the velocity of a point, or their rates. A **wrench** is a torque about a point, and a force. An
**inertia** is the symmetric matrix that turns an acceleration into the wrench that it takes.

Several functions take a value to add to, since a product and a sum make one instruction.
"""

from collections.abc import Callable

import numpy as np

from rlbench.kernels.staged import Number, Vector

ZERO = np.zeros(3)


def vector(*numbers: Number) -> np.ndarray:
    """Return an array of numbers, which may be staged."""
    return np.array(numbers, dtype=object)


def is_zero(number: Number) -> bool:
    """Return whether a number is known to be zero while the code is written."""
    return not isinstance(number, Vector) and number == 0


def dot(first: np.ndarray, second: np.ndarray, plus: Number = 0.0) -> Number:
    """Return the scalar product, added to `plus`."""
    for left, right in zip(first, second, strict=True):
        plus = plus + left * right
    return plus


def cross(first: np.ndarray, second: np.ndarray, plus: np.ndarray = ZERO) -> np.ndarray:
    """Return the vector product, added to `plus`."""
    return vector(*(_cross_entry(first, second, axis, plus[axis]) for axis in range(3)))


def _cross_entry(first: np.ndarray, second: np.ndarray, axis: int, plus: Number) -> Number:
    after = (axis + 1) % 3
    before = (axis + 2) % 3
    return plus + first[after] * second[before] - first[before] * second[after]


def cross_matrix(first: np.ndarray) -> np.ndarray:
    """Return the matrix that takes the vector product with this vector on the left."""
    x, y, z = first
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]], dtype=object)


def symmetric(size: int, entry: Callable[[int, int], Number]) -> np.ndarray:
    """Return a symmetric matrix, of which only the upper half is worked out."""
    matrix = np.empty((size, size), dtype=object)
    for row in range(size):
        for column in range(row, size):
            matrix[row, column] = matrix[column, row] = entry(row, column)
    return matrix


def add_outer(matrix: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a symmetric matrix plus the outer product of two parallel vectors."""
    return symmetric(len(matrix), lambda i, j: matrix[i, j] + first[i] * second[j])


def join(angular: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Return the six numbers of a motion or a wrench."""
    return vector(*angular, *linear)


def join_inertia(angular: np.ndarray, mixed: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Return an inertia from its blocks. `mixed` turns a linear acceleration into a torque."""
    inertia = np.empty((6, 6), dtype=object)
    inertia[:3, :3] = angular
    inertia[:3, 3:] = mixed
    inertia[3:, :3] = mixed.T
    inertia[3:, 3:] = linear
    return inertia


def motion_at(motion: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Return a rigid body's motion at a point that lies so far from the present one."""
    return join(motion[:3], cross(motion[:3], offset, plus=motion[3:]))


def wrench_from(wrench: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Return, about the origin, a wrench that is given about the point at this offset."""
    return join(cross(offset, wrench[3:], plus=wrench[:3]), wrench[3:])


def inertia_from(inertia: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Return, about the origin, an inertia that is given about the point at this offset."""
    mixed = inertia[:3, 3:]
    linear = inertia[3:, 3:]
    moved = np.array([cross(offset, linear[:, j], plus=mixed[:, j]) for j in range(3)]).T

    def angular(i: int, j: int) -> Number:
        return _cross_entry(offset, moved[i], j, _cross_entry(offset, mixed[j], i, inertia[i, j]))

    return join_inertia(symmetric(3, angular), moved, linear)
