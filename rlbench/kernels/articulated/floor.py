"""Contacts with the floor. All work on one is skipped while it touches in no lane."""

import functools
import math
import operator

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.articulated.elimination import Load
from rlbench.kernels.articulated.kinematics import Frame
from rlbench.kernels.articulated.model import FloorContact
from rlbench.kernels.articulated.rows import Revision, Rows
from rlbench.kernels.articulated.spatial import (
    UP,
    ZERO,
    add_outer,
    dot,
    is_zero,
    join,
    join_inertia,
    motion_at,
    vector,
)
from rlbench.kernels.staged import Kept, Number, Variable, select

UPPER_HALF = np.triu_indices(6)


class FloorTouch:
    """The rows of one contact: the edges of its pyramid of friction."""

    def __init__(self, contact: FloorContact) -> None:
        self.contact = contact
        self._rows = Rows(contact.softness, 4)

    def detect(self, frame: Frame, motion: np.ndarray, floor_height: Number) -> None:
        """Find where it touches, and the acceleration that this asks of that point."""
        capsule, centre, _, softness = self.contact
        height = dot(frame.rotation[2], centre, plus=frame.origin[2] - floor_height)
        self.touches = (height < capsule.radius + softness.margin).any()
        before = self._rows.release()
        with staged.when(self.touches):
            distance = height - capsule.radius
            depth = softness.margin - distance
            point = frame.rotation @ centre - UP * (capsule.radius + distance / 2)
            velocity = motion_at(motion, point)[3:]
            reference = UP * self._rows.spring(depth) - softness.damping * velocity
            self._slides = [not is_zero(speed) for speed in velocity[:2]]
            self._point = Kept(point)
            self._reference = Kept(reference)
            self._tangent = Kept(self._first_tangent(frame))
            self._rows.engage(before, depth, list(self._edges() @ reference))

    def _first_tangent(self, frame: Frame) -> np.ndarray:
        """Return the level direction along the capsule, times the friction."""
        friction = self.contact.friction
        x, y, _ = frame.rotation @ self.contact.capsule.axis
        if is_zero(x) or is_zero(y) or not (friction and self.contact.capsule.half_length):
            return vector(friction, 0.0)
        square = x * x + y * y
        is_upright = square < 1e-30
        scale = friction / staged.sqrt(square)
        return vector(select(is_upright, friction, x * scale), select(is_upright, 0.0, y * scale))

    def _edges(self) -> np.ndarray:
        """Return the direction of each row."""
        if not self.contact.friction:
            return np.array([UP])
        x, y = self._tangent.get()
        edges = []
        for tangent in vector(x, y, 0.0), vector(-y, x, 0.0):
            if all(is_zero(part) for part in tangent[:2] * self._slides):
                edges.append(UP * math.sqrt(2))  # It cannot slide this way, so two rows act as one.
            else:
                edges += [UP + tangent, UP - tangent]
        return np.array(edges)

    def added_to(self, load: Load) -> Load:
        """Return its link's load with the active rows, which act as a mass at the point."""
        mass = np.zeros((3, 3))
        for edge, row_mass in zip(self._edges(), self._rows.masses(), strict=True):
            mass = add_outer(mass, edge * row_mass, edge)
        nothing = np.zeros((3, 3))
        own = Load(join_inertia(nothing, nothing, mass), join(ZERO, mass @ self._reference.get()))
        return load.plus(own, self._point.get())

    def revise(self, acceleration: np.ndarray, revision: Revision) -> None:
        """Decide from its link's acceleration which rows are active."""
        self._rows.revise(list(self._shortfalls(acceleration)), revision)

    def force(self, acceleration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the force on its link, and where that acts from the link's origin."""
        pushes = self._rows.masses() * self._shortfalls(acceleration)
        return pushes @ self._edges(), self._point.get()

    def _shortfalls(self, acceleration: np.ndarray) -> np.ndarray:
        shortfall = self._reference.get() - motion_at(acceleration, self._point.get())[3:]
        return vector(
            *(dot(edge[:2], shortfall[:2], edge[2] * shortfall[2]) for edge in self._edges())
        )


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
