"""Rotation matrices, and the unit quaternions (w, x, y, z) of free joints."""

import numpy as np

from rlbench.kernels.articulated.spatial import cross, cross_matrix, dot, vector
from rlbench.kernels.staged import Number, sincos, sqrt


def about_axis(axis: np.ndarray, angle: Number) -> np.ndarray:
    """Return the rotation about a known unit axis, by Rodrigues' formula."""
    sin, cos = sincos(angle)
    along = np.outer(axis, axis)
    rotation: np.ndarray = along + (np.eye(3) - along) * cos + cross_matrix(axis) * sin
    return rotation


def of_quaternion(quaternion: np.ndarray) -> np.ndarray:
    """Return the rotation of a unit quaternion."""
    w, x, y, z = quaternion
    x2, y2, z2 = x + x, y + y, z + z
    rows = [
        [1 - y * y2 - z * z2, x * y2 - w * z2, x * z2 + w * y2],
        [x * y2 + w * z2, 1 - z * z2 - x * x2, y * z2 - w * x2],
        [x * z2 - w * y2, y * z2 + w * x2, 1 - y * y2 - x * x2],
    ]
    return np.array(rows, dtype=object)


def normalised(quaternion: np.ndarray) -> np.ndarray:
    """Return the unit quaternion of the same rotation."""
    unit: np.ndarray = quaternion * (1 / sqrt(dot(quaternion, quaternion)))
    return unit


def turned(quaternion: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Return a quaternion after a turn about its own axes, given as the axis times the angle.

    The series in the squared angle are exact in float32 up to a radian, and need no division.
    """
    square = dot(turn, turn)
    cos = 1 + square * (-1 / 8 + square * (1 / 384 - square / 46080))
    sin = turn * (1 / 2 + square * (-1 / 48 + square * (1 / 3840 - square / 645120)))
    real = quaternion[0]
    imaginary = quaternion[1:]
    return vector(
        dot(imaginary, -sin, plus=real * cos),
        *cross(imaginary, sin, plus=imaginary * cos + sin * real),
    )
