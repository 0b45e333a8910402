"""From forces to accelerations, by Featherstone's articulated-body algorithm.

It is Gaussian elimination from the leaves, and never forms the mass matrix. Its cost is linear in
the number of joints.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlbench.kernels.articulated.kinematics import Frame, carried_motion
from rlbench.kernels.articulated.model import WORLD, Model
from rlbench.kernels.articulated.spatial import add_outer, dot, inertia_from, symmetric, wrench_from
from rlbench.kernels.staged import Number


class Load(NamedTuple):
    """What a link resists with and what it is pushed by, both about its origin."""

    inertia: np.ndarray
    wrench: np.ndarray

    def plus(self, other: "Load", offset: np.ndarray) -> "Load":
        """Return the sum with a load that is given about the point at this offset."""
        moved = inertia_from(other.inertia, offset)
        inertia = symmetric(6, lambda i, j: self.inertia[i, j] + moved[i, j])
        return Load(inertia, self.wrench + wrench_from(other.wrench, offset))


class Accelerations(NamedTuple):
    """The acceleration of each degree of freedom, and what these add to that of each link."""

    joints: np.ndarray
    links: list[np.ndarray]


class Pivot(NamedTuple):
    """One degree of freedom, once all beyond it are eliminated."""

    inverse_mass: Number
    coupling: np.ndarray  # how much it lags for each unit of its link's acceleration


class Elimination:
    """A tree's equations of motion, reduced from the leaves to the root."""

    def __init__(
        self,
        model: Model,
        frames: list[Frame],
        loads: list[Load],
        armature: np.ndarray,
        forces: np.ndarray,
        touch: Callable[[int, Load], Load] = lambda index, load: load,
    ) -> None:
        """`touch` may add to the load of the link with this index."""
        self._model = model
        self._frames = frames
        self._pivots: dict[int, Pivot] = {}
        self._unopposed: dict[int, Number] = {}
        loads = list(loads)
        for index, link in reversed(list(enumerate(model.links))):
            inertia, wrench = touch(index, loads[index])
            for dof, axis in reversed(frames[index].dofs(link)):
                resistance = inertia @ axis
                inverse_mass = 1 / dot(axis, resistance, plus=armature[dof])
                pivot = self._pivots[dof] = Pivot(inverse_mass, resistance * inverse_mass)
                inertia = add_outer(inertia, -pivot.coupling, resistance)
                self._unopposed[dof], wrench = _pass_on(pivot, axis, forces[dof], wrench)
            if link.parent != WORLD:
                passed = Load(inertia, wrench)
                loads[link.parent] = loads[link.parent].plus(passed, frames[index].offset)

    def accelerations(self) -> Accelerations:
        """Return the solution of the equations."""
        return self._substitute(self._unopposed)

    def response(self, wrenches: dict[int, np.ndarray]) -> Accelerations:
        """Return what these wrenches, on the links with these indices, add to the solution."""
        links = self._model.links
        passed = [wrenches.get(index, np.zeros(6)) for index in range(len(links))]
        unopposed = {}
        for index, link in reversed(list(enumerate(links))):
            frame = self._frames[index]
            wrench = passed[index]
            for dof, axis in reversed(frame.dofs(link)):
                unopposed[dof], wrench = _pass_on(self._pivots[dof], axis, 0.0, wrench)
            if link.parent != WORLD:
                passed[link.parent] = passed[link.parent] + wrench_from(wrench, frame.offset)
        return self._substitute(unopposed)

    def _substitute(self, unopposed: dict[int, Number]) -> Accelerations:
        """Go from the root to the leaves, given each joint's acceleration on a link held still."""
        joints = np.empty(len(unopposed), dtype=object)
        links: list[np.ndarray] = []
        for link, frame in zip(self._model.links, self._frames, strict=True):
            motion = carried_motion(link, frame, links)
            for dof, axis in frame.dofs(link):
                joints[dof] = dot(-self._pivots[dof].coupling, motion, plus=unopposed[dof])
                motion = motion + axis * joints[dof]
            links.append(motion)
        return Accelerations(joints, links)


def _pass_on(
    pivot: Pivot, axis: np.ndarray, force: Number, wrench: np.ndarray
) -> tuple[Number, np.ndarray]:
    """Return a joint's acceleration on a parent that is held still, and the wrench on that."""
    total = dot(axis, wrench, plus=force)
    return total * pivot.inverse_mass, wrench - pivot.coupling * total
