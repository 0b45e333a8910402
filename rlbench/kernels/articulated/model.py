"""A plain description of a robot, in SI units. All of it is known while the code is written.

A **link** is all that one joint moves rigidly. Its frame has its origin at that joint, and the
world's axes when the robot is at rest. Positions and directions on a link are given in that frame.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

WORLD = -1  # the parent of the first link


class Softness(NamedTuple):
    """How a limit or a contact yields: MuJoCo's `solref` and `solimp`, worked out."""

    margin: float  # the distance at which it begins to act
    stiffness: float
    damping: float
    first_impedance: float  # as it begins to act
    last_impedance: float  # from a depth of `width` on
    width: float
    midpoint: float  # the share of the width at which the impedance's two parabolas meet
    inverse_mass: float  # roughly how a unit force on a row accelerates it


class Limit(NamedTuple):
    """The range of a hinge or a slide."""

    low: float
    high: float
    softness: Softness


class Joint(NamedTuple):
    """How a link moves against its parent."""

    kind: Literal["free", "hinge", "slide"]
    coordinate: int  # its first place among the positions
    dofs: range  # its places among the velocities
    axis: np.ndarray
    rest: float  # its position when the robot is at rest
    stiffness: float
    spring_rest: float
    limit: Limit | None


class Link(NamedTuple):
    """A joint, and the mass that it carries."""

    parent: int
    offset: np.ndarray  # of its origin, on the parent
    joint: Joint
    mass: float
    first_moment: np.ndarray  # the mass times its centre
    inertia: np.ndarray  # about the origin


class Body(NamedTuple):
    """One of MuJoCo's bodies. Those that have no joint share the link of their parent."""

    link: int
    position: np.ndarray
    centre: np.ndarray  # of its mass
    mass: float
    principal_axes: np.ndarray  # as columns
    principal_inertia: np.ndarray


class Capsule(NamedTuple):
    """The points within a radius of a segment. A sphere has no length."""

    link: int
    body: int
    centre: np.ndarray
    axis: np.ndarray
    half_length: float
    radius: float


class FloorContact(NamedTuple):
    """A sphere, or one end of a capsule, that can touch the floor."""

    capsule: Capsule
    centre: np.ndarray
    friction: float
    softness: Softness


class Pair(NamedTuple):
    """Two of the robot's capsules that can touch each other, without friction."""

    first: Capsule
    second: Capsule
    softness: Softness


class Motor(NamedTuple):
    """Drives one hinge or slide with its control, times a gear."""

    dof: int
    gear: float
    control_range: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Model:
    """A robot above a level floor. A link comes after its parent."""

    links: list[Link]
    bodies: list[Body]
    motors: list[Motor]
    floor_contacts: list[FloorContact]
    pairs: list[Pair]
    rest_positions: np.ndarray
    armature: np.ndarray  # of each degree of freedom, as is the damping
    damping: np.ndarray
    floor_height: float
    gravity: np.ndarray
    density: float  # of the fluid around it
    viscosity: float
    timestep: float
    integrator: Literal["euler", "rk4"]

    def level_coordinates(self) -> list[int]:
        """Return the positions that only move the whole robot along the floor."""
        found = []
        for index, link in enumerate(self.links):
            joint = link.joint
            if joint.kind == "free":
                return [joint.coordinate, joint.coordinate + 1]
            carries_the_rest = all(other.parent >= index for other in self.links[index + 1 :])
            if joint.kind == "hinge" or not carries_the_rest:
                break
            if not (joint.axis[2] or joint.stiffness or joint.limit):
                found.append(joint.coordinate)
            if link.mass:
                break
        return found
