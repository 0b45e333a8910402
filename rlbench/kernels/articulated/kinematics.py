"""Where each link is, and how it moves."""

from typing import NamedTuple

import numpy as np

from rlbench.kernels.articulated import rotations
from rlbench.kernels.articulated.model import WORLD, Link, Model
from rlbench.kernels.articulated.spatial import ZERO, join, motion_at
from rlbench.kernels.staged import Number


class Turn(NamedTuple):
    """A rotation about an axis that is known while the code is written."""

    axis: np.ndarray
    angle: Number


class Base(NamedTuple):
    """The origin and the axes in which all else is given. They stand still while a state is solved.

    They are the root's if its joint is free, which leaves more zeros, and else the world's.
    """

    origin: np.ndarray  # in the world
    rotation: np.ndarray  # Its rows are the world's axes.

    def in_world(self, point: np.ndarray) -> np.ndarray:
        """Return the world's coordinates of a point."""
        placed: np.ndarray = self.origin + self.rotation @ point
        return placed


class Frame(NamedTuple):
    """A link's place."""

    origin: np.ndarray
    offset: np.ndarray  # from its parent's origin
    rotation: np.ndarray
    axes: list[np.ndarray]  # its motion for a unit speed of each of its joint's degrees of freedom
    turn: Turn | None  # the same rotation, while all hinges down to here are parallel

    def point(self, position: np.ndarray) -> np.ndarray:
        """Return where a point of the link is."""
        point: np.ndarray = self.origin + self.rotation @ position
        return point

    def dofs(self, link: Link) -> list[tuple[int, np.ndarray]]:
        """Return each degree of freedom of the link's joint, with its axis."""
        return list(zip(link.joint.dofs, self.axes, strict=True))


BASE_FRAME = Frame(ZERO, ZERO, np.eye(3), [], Turn(ZERO, 0.0))


def frames_of(model: Model, positions: np.ndarray) -> tuple[Base, list[Frame]]:
    """Return the base, and the frame of each link."""
    base = Base(ZERO, np.eye(3))
    frames: list[Frame] = []
    for link in model.links:
        if link.joint.kind == "free":  # It moves along the world's axes, and spins about its own.
            base = Base(positions[:3], rotations.of_quaternion(positions[3:7]))
            slides = [join(ZERO, axis) for axis in base.rotation]
            spins = [join(axis, ZERO) for axis in np.eye(3)]
            frames.append(BASE_FRAME._replace(axes=slides + spins))
        else:
            parent = BASE_FRAME if link.parent == WORLD else frames[link.parent]
            place = _hinge if link.joint.kind == "hinge" else _slide
            frames.append(place(link, parent, positions[link.joint.coordinate]))
    return base, frames


def _slide(link: Link, parent: Frame, position: Number) -> Frame:
    axis = parent.rotation @ link.joint.axis
    offset = parent.rotation @ link.offset + axis * (position - link.joint.rest)
    return Frame(parent.origin + offset, offset, parent.rotation, [join(ZERO, axis)], parent.turn)


def _hinge(link: Link, parent: Frame, position: Number) -> Frame:
    axis = link.joint.axis
    angle = position - link.joint.rest
    if parent.turn and not np.cross(parent.turn.axis, axis).any():  # The angles simply add up.
        sign = -1 if parent.turn.axis @ axis < 0 else 1
        turn = Turn(axis, angle + sign * parent.turn.angle)
        rotation = rotations.about_axis(*turn)
    else:
        turn = None
        rotation = parent.rotation @ rotations.about_axis(axis, angle)
        axis = parent.rotation @ axis
    offset = parent.rotation @ link.offset
    return Frame(parent.origin + offset, offset, rotation, [join(axis, ZERO)], turn)


def motions_of(model: Model, frames: list[Frame], rates: np.ndarray) -> list[np.ndarray]:
    """Return each link's motion at its origin, given the rate of each degree of freedom."""
    motions: list[np.ndarray] = []
    for link, frame in zip(model.links, frames, strict=True):
        motion = carried_motion(link, frame, motions)
        for dof, axis in frame.dofs(link):
            motion = motion + axis * rates[dof]
        motions.append(motion)
    return motions


def carried_motion(link: Link, frame: Frame, motions: list[np.ndarray]) -> np.ndarray:
    """Return the motion that a link would have if its joint stood still."""
    return np.zeros(6) if link.parent == WORLD else motion_at(motions[link.parent], frame.offset)
