"""Contacts with the floor. All work on one is skipped while it touches in no lane."""

import functools
import math
import operator

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.articulated.elimination import Load
from rlbench.kernels.articulated.kinematics import Base, Frame
from rlbench.kernels.articulated.model import FloorContact
from rlbench.kernels.articulated.rows import Revision, Rows
from rlbench.kernels.articulated.spatial import (
    ZERO,
    dot,
    is_zero,
    join,
    join_inertia,
    motion_at,
    symmetric,
    vector,
)
from rlbench.kernels.staged import Kept, Number, Variable, select

UPPER_HALF = np.triu_indices(6)


class FloorTouch:
    """The rows of one contact: the edges of its pyramid of friction."""

    def __init__(self, contact: FloorContact) -> None:
        self.contact = contact
        self._rows = Rows(contact.softness, 4)

    def detect(self, base: Base, frame: Frame, motion: np.ndarray, floor_height: Number) -> None:
        """Find where it touches, and the acceleration that this asks of that point."""
        capsule, centre, _, softness = self.contact
        up = base.rotation[2]
        link_height = dot(up, frame.origin, plus=base.origin[2] - floor_height)
        height = dot(up @ frame.rotation, centre, plus=link_height)
        depth = capsule.radius + softness.margin - height
        self.touches = (depth > 0).any()
        before = self._rows.release()
        with staged.when(self.touches):
            distance = softness.margin - depth
            point = frame.rotation @ centre - up * (capsule.radius + distance / 2)
            velocity = motion_at(motion, point)[3:]
            reference = up * self._rows.spring(depth) - softness.damping * velocity
            edges = self._pyramid(base, frame, velocity)
            self._point = Kept(point)
            self._edges = Kept(edges)
            references = edges @ reference
            self._references = Kept(references)
            self._rows.engage(before, depth, list(references))

    def _pyramid(self, base: Base, frame: Frame, velocity: np.ndarray) -> np.ndarray:
        """Return the direction of each row."""
        east, north, up = base.rotation
        if not self.contact.friction:
            return np.array([up])
        x, y = self._heading(base, frame)
        edges = []
        for tangent in east * x + north * y, north * x - east * y:
            if all(map(is_zero, tangent * velocity)):
                edges.append(up * math.sqrt(2))  # It cannot slide this way, so two rows act as one.
            else:
                edges += [up + tangent, up - tangent]
        return np.array(edges)

    def _heading(self, base: Base, frame: Frame) -> tuple[Number, Number]:
        """Return the direction of the capsule on the floor, times the friction."""
        capsule, _, friction, _ = self.contact
        x, y = base.rotation[:2] @ (frame.rotation @ capsule.axis)
        if is_zero(x) or is_zero(y) or not capsule.half_length:
            return friction, 0.0
        square = x * x + y * y
        is_upright = square < 1e-30
        scale = friction / staged.sqrt(square)
        return select(is_upright, friction, x * scale), select(is_upright, 0.0, y * scale)

    def added_to(self, load: Load) -> Load:
        """Return its link's load with the active rows, which act as a mass at the point."""
        edges = self._edges.get()
        weighted = edges * self._rows.masses()[:, None]
        mass = symmetric(3, lambda i, j: weighted[:, i] @ edges[:, j])
        force = self._references.get() @ weighted
        nothing = np.zeros((3, 3))
        own = Load(join_inertia(nothing, nothing, mass), join(ZERO, force))
        return load.plus(own, self._point.get())

    def revise(self, acceleration: np.ndarray, revision: Revision) -> None:
        """Decide from its link's acceleration which rows are active."""
        self._rows.revise(list(self._shortfalls(acceleration)), revision)

    def force(self, acceleration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the force on its link, and where that acts from the link's origin."""
        pushes = self._rows.masses() * self._shortfalls(acceleration)
        return pushes @ self._edges.get(), self._point.get()

    def _shortfalls(self, acceleration: np.ndarray) -> np.ndarray:
        at_point = motion_at(acceleration, self._point.get())[3:]
        rows = zip(self._edges.get(), self._references.get(), strict=True)
        return vector(*(dot(edge, -at_point, plus=reference) for edge, reference in rows))


def load_with(touches: list[FloorTouch], load: Load) -> Load:
    """Return a link's load with those of its contacts that touch."""
    if not touches:
        return load
    inertia = Variable(load.inertia[UPPER_HALF])
    wrench = Variable(load.wrench)

    def held() -> Load:
        matrix = np.empty((6, 6), dtype=object)
        matrix[UPPER_HALF] = matrix.T[UPPER_HALF] = inertia.get()
        return Load(matrix, wrench.get())

    with staged.when(any_touches(touches)):
        for touch in touches:
            with staged.when(touch.touches):
                load = touch.added_to(held())
                inertia.set(load.inertia[UPPER_HALF])
                wrench.set(load.wrench)
    return held()


def any_touches(touches: list[FloorTouch]) -> staged.Flag:
    """Return whether one of these contacts touches in some lane."""
    return functools.reduce(operator.or_, (touch.touches for touch in touches))
