"""From a description of bodies and joints to the constants that the solver is built for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlbench.kernels.rigid.polygon import Polygon, polygon_of
from rlbench.kernels.rigid.state import BOX2D_PASSES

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
    """When the passes end. The defaults do what Gymnasium's Box2D does."""

    velocity_tolerance: float = 0.0  # N s: once a pass changes the impulses by less
    position_tolerance: float = 0.0  # rad: how far past its limit's slop a joint may be left
    relaxation: float = 1.0  # After the first round, changes are stretched by this. It is below 2.
    velocity_passes: int = BOX2D_PASSES  # at most, as is the next
    position_passes: int = 60


class Shape(NamedTuple):
    """What the solver knows of a body."""

    inverse_mass: float
    inverse_inertia: float
    friction: float
    centre: Pair  # of mass, from the part's origin
    polygon: Polygon  # about that centre


class Link(NamedTuple):
    """What the solver knows of a joint."""

    a: int
    b: int
    shape_a: Shape
    shape_b: Shape
    pin_a: Pair  # from each body's centre
    pin_b: Pair
    reference: float  # the difference of the bodies' angles that counts as zero
    lower: float
    upper: float
    split: bool  # whether its motor is solved apart from its pin, as in Box2D


class Machine(NamedTuple):
    """Bodies and joints, in the order in which they are solved."""

    shapes: tuple[Shape, ...]
    links: tuple[Link, ...]


def rectangle(half_width: float, half_height: float) -> list[Pair]:
    """Return the corners of a rectangle about the origin."""
    return [(x * half_width, y * half_height) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def mass_of(corners: np.ndarray, density: float) -> tuple[float, np.ndarray, float]:
    """Return the mass, its centre and the inertia about that, summed over a fan of triangles."""
    a, b = corners, np.roll(corners, -1, axis=0)
    masses = density * (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    mass = masses.sum()
    centre = masses @ (a + b) / (3 * mass)
    return mass, centre, masses @ (a * a + a * b + b * b).sum(axis=1) / 6 - mass * centre @ centre


def assemble(parts: Sequence[Part], hinges: Sequence[Hinge], split_motors: bool) -> Machine:
    """Return the machine that these parts and hinges make."""
    shapes = tuple(map(_shape, parts))
    links = []
    for hinge in hinges:
        a, b = shapes[hinge.a], shapes[hinge.b]
        pins = _from_centre(a, hinge.pin_a), _from_centre(b, hinge.pin_b)
        reference = parts[hinge.b].angle - parts[hinge.a].angle
        links.append(Link(hinge.a, hinge.b, a, b, *pins, reference, *hinge.limits, split_motors))
    return Machine(shapes, tuple(links))


def at_rest(layout: np.dtype, parts: Sequence[Part], hinges: Sequence[Hinge]) -> np.ndarray:
    """Return one world in which the parts are where they begin. It has yet to be set down."""
    world = np.zeros(1, layout)
    for index, part in enumerate(parts):
        cos, sin = math.cos(part.angle), math.sin(part.angle)
        position = part.origin + np.array([[cos, -sin], [sin, cos]]) @ _shape(part).centre
        world["bodies"]["pose"][0, index] = *position, part.angle
    for index, hinge in enumerate(hinges):
        world["joints"]["motor"][0, index] = hinge.motor_speed, hinge.max_torque
    return world


def _shape(part: Part) -> Shape:
    corners = np.array(part.corners)
    mass, centre, inertia = mass_of(corners, part.density)
    x, y = centre.round(12).tolist()  # Exact zeros drop out of the compiled code.
    polygon = polygon_of((corners - (x, y)).tolist())
    return Shape(1 / float(mass), 1 / float(inertia), part.friction, (x, y), polygon)


def _from_centre(shape: Shape, point: Pair) -> Pair:
    return point[0] - shape.centre[0], point[1] - shape.centre[1]
