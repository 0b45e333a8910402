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


class Frame(NamedTuple):
    """A link's place, in the world's axes."""

    origin: np.ndarray
    offset: np.ndarray  # from its parent's origin
    rotation: np.ndarray
    axes: list[np.ndarray]  # its motion for a unit speed of each of its joint's degrees of freedom
    turn: Turn | None  # the same rotation, while all hinges down to here are parallel

    def point(self, position: np.ndarray) -> np.ndarray:
        """Return where a point of the link is in the world."""
        point: np.ndarray = self.origin + self.rotation @ position
        return point


WORLD_FRAME = Frame(ZERO, ZERO, np.eye(3), [], Turn(ZERO, 0.0))


def frames_of(model: Model, positions: np.ndarray) -> list[Frame]:
    """Return the frame of each link."""
    frames: list[Frame] = []
    for link in model.links:
        parent = WORLD_FRAME if link.parent == WORLD else frames[link.parent]
        place = {"free": _free, "hinge": _hinge, "slide": _slide}[link.joint.kind]
        frames.append(place(link, parent, positions[link.joint.coordinate :]))
    return frames


def _free(link: Link, parent: Frame, positions: np.ndarray) -> Frame:
    """A free joint moves along the world's axes, and spins about the link's own."""
    rotation = rotations.of_quaternion(positions[3:7])
    axes = [join(ZERO, axis) for axis in np.eye(3)] + [join(axis, ZERO) for axis in rotation.T]
    return Frame(positions[:3], positions[:3], rotation, axes, None)


def _slide(link: Link, parent: Frame, positions: np.ndarray) -> Frame:
    axis = parent.rotation @ link.joint.axis
    offset = parent.rotation @ link.offset + axis * (positions[0] - link.joint.rest)
    return Frame(parent.origin + offset, offset, parent.rotation, [join(ZERO, axis)], parent.turn)


def _hinge(link: Link, parent: Frame, positions: np.ndarray) -> Frame:
    axis = link.joint.axis
    angle = positions[0] - link.joint.rest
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
        for dof, axis in zip(link.joint.dofs, frame.axes, strict=True):
            motion = motion + axis * rates[dof]
        motions.append(motion)
    return motions


def carried_motion(link: Link, frame: Frame, motions: list[np.ndarray]) -> np.ndarray:
    """Return the motion that a link would have if its joint stood still."""
    return np.zeros(6) if link.parent == WORLD else motion_at(motions[link.parent], frame.offset)
