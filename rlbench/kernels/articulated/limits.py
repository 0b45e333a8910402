"""The limits of hinges and slides. Some lane is nearly always at one, so they have no branches."""

import numpy as np

from rlbench.kernels.articulated.model import Joint, Limit
from rlbench.kernels.articulated.rows import Revision, Rows
from rlbench.kernels.staged import select


class JointLimit:
    """One row, for the nearer end of a joint's range."""

    def __init__(self, joint: Joint, limit: Limit) -> None:
        self._coordinate = joint.coordinate
        self._dof = joint.dofs[0]
        self._limit = limit
        self._rows = Rows(limit.softness, 1)

    def detect(self, positions: np.ndarray, velocities: np.ndarray) -> None:
        """Find how far the joint is beyond its range, and the acceleration that this asks for."""
        low, high, softness = self._limit
        position = positions[self._coordinate]
        is_low = position < (low + high) / 2
        depth = select(
            is_low, low + softness.margin - position, position - (high - softness.margin)
        )
        self._inwards = select(is_low, 1.0, -1.0)
        spring = self._inwards * self._rows.spring(depth)
        self._reference = spring - softness.damping * velocities[self._dof]
        self._rows.engage(self._rows.release(), depth, [self._inwards * self._reference])

    def add_to(self, armature: np.ndarray, forces: np.ndarray) -> None:
        """Add the row, where it is active, to the mass and the force of its degree of freedom."""
        [mass] = self._rows.masses()
        armature[self._dof] += mass
        forces[self._dof] += mass * self._reference

    def revise(self, accelerations: np.ndarray, revision: Revision) -> None:
        """Decide from the joints' accelerations whether the row is active."""
        shortfall = self._inwards * (self._reference - accelerations[self._dof])
        self._rows.revise([shortfall], revision)
