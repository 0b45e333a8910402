"""From a description of bodies and joints to the solver's records."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlbench.kernels.rigid.state import BOX2D_PASSES, MACHINE, POLYGON, WORLD

Pair = tuple[float, float]


class Part(NamedTuple):
    """A convex body, and where it begins."""

    corners: Sequence[Pair]  # anticlockwise, about its origin
    density: float  # kg/m²
    friction: float  # against the terrain
    origin: Pair
    angle: float = 0.0


class Hinge(NamedTuple):
    """A revolute joint between two parts, whose angle is zero as they begin."""

    a: int
    b: int
    pin_a: Pair  # from each part's origin
    pin_b: Pair
    limits: Pair
    motor_speed: float = 0.0  # rad/s
    max_torque: float = 0.0  # N m


class Effort(NamedTuple):
    """The fields of an `EFFORT` record. The defaults do what Gymnasium's Box2D does."""

    velocity_tolerance: float = 0.0
    position_tolerance: float = 0.0
    relaxation: float = 1.0
    velocity_passes: int = BOX2D_PASSES
    position_passes: int = 60
    split_motors: bool = True


def rectangle(half_width: float, half_height: float) -> list[Pair]:
    return [(x * half_width, y * half_height) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def polygons(corners: np.ndarray) -> np.ndarray:
    """`POLYGON` records for (polygons, corners, 2) points. Two corners make a two-sided edge."""
    corners = corners.astype(np.float32)
    faces = corners[:, [*range(1, corners.shape[1]), 0]] - corners
    faces /= np.hypot(faces[..., :1], faces[..., 1:])
    made = np.zeros(len(corners), POLYGON)
    made["count"] = corners.shape[1]
    used = made["corners"][:, : corners.shape[1]]
    used["x"], used["y"] = corners[..., 0], corners[..., 1]
    used["nx"], used["ny"] = faces[..., 1], -faces[..., 0]
    return made


def mass_of(corners: np.ndarray, density: float) -> tuple[float, np.ndarray, float]:
    """The mass, its centre and the inertia about that, summed over a fan of triangles."""
    a, b = corners, np.roll(corners, -1, axis=0)
    masses = density * (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    mass = masses.sum()
    centre = masses @ (a + b) / (3 * mass)
    return mass, centre, masses @ (a * a + a * b + b * b).sum(axis=1) / 6 - mass * centre @ centre


def assemble(
    parts: Sequence[Part], hinges: Sequence[Hinge], gravity: float
) -> tuple[np.ndarray, np.ndarray]:
    """One `MACHINE`, and one `WORLD` with it at rest. Constraints are solved in the order given."""
    machine, world = np.zeros(1, MACHINE), np.zeros(1, WORLD)
    machine["gravity"], machine["effort"] = gravity, Effort()
    machine["body_count"], machine["joint_count"] = len(parts), len(hinges)
    centres = []
    for index, part in enumerate(parts):
        corners = np.array(part.corners)
        mass, centre, inertia = mass_of(corners, part.density)
        centres.append(centre)
        outline = polygons((corners - centre)[None])[0]
        machine["shapes"][0, index] = 1 / mass, 1 / inertia, part.friction, *centre, outline
        cos, sin = math.cos(part.angle), math.sin(part.angle)
        position = part.origin + np.array([[cos, -sin], [sin, cos]]) @ centre
        world["bodies"]["pose"][0, index] = *position, part.angle
    for index, hinge in enumerate(hinges):
        pins = *(hinge.pin_a - centres[hinge.a]), *(hinge.pin_b - centres[hinge.b])
        reference = parts[hinge.b].angle - parts[hinge.a].angle
        machine["hinges"][0, index] = *pins, reference, *hinge.limits, hinge.a, hinge.b
        world["joints"]["motor"][0, index] = hinge.motor_speed, hinge.max_torque, 0
    return machine, world
