"""What limits and contacts share: soft rows that can only push, and the search for those that do.

A row with the acceleration a and the reference acceleration r pushes with the force D (r - a) if
that is positive. It is then **active**, and acts as a mass D that wants to accelerate at r.
"""

import math
from collections.abc import Sequence

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.articulated.model import Softness
from rlbench.kernels.staged import Mask, Number, Variable, minimum, select

BOLD_PASSES = 6  # in which all wrong rows change sides at once


def impedance(softness: Softness, depth: Number) -> Number:
    """Return the share of its reference acceleration that a constraint would reach alone."""
    middle = softness.midpoint
    inside = minimum(depth / softness.width, 1.0)
    left = 1 - inside
    rise = select(inside < middle, inside * inside / middle, 1 - left * left / (1 - middle))
    return softness.first_impedance + (softness.last_impedance - softness.first_impedance) * rise


class Revision:
    """Moves the rows that a solution shows to be on the wrong side.

    Moving them all at once is Newton's method, which is quick but can go round in circles. So later
    passes move only each lane's first wrong row. That is Murty's rule, which always ends.
    """

    def __init__(self, passes_before: staged.Index) -> None:
        self._moved = Variable(0.0)  # the mass of the rows that changed sides
        tolerated = Variable(0.0)
        with staged.when(passes_before < BOLD_PASSES):
            tolerated.set(math.inf)
        self._tolerated = tolerated.get()

    def revised(self, old: Number, wanted: Number) -> Number:
        """Return a row's next mass, given the one that it had and the one that it asks for."""
        moved = self._moved.get()
        new = select(moved > self._tolerated, old, wanted)
        self._moved.set(moved + abs(new - old))
        return new

    def unsettled(self) -> Mask:
        """Return the lanes in which a row has changed sides."""
        unsettled: Mask = self._moved.get() > 0
        return unsettled


class Rows:
    """The rows of one limit or contact. Which were active is the first guess of the next solve."""

    def __init__(self, softness: Softness, most: int) -> None:
        self.softness = softness
        self._mass = Variable(0.0, in_memory=True)  # D, or 0 in a lane where it does not touch
        self._masses = [Variable(0.0, in_memory=True) for _ in range(most)]  # 0 if not active
        self._count = most

    def release(self) -> Number:
        """Let it touch in no lane. Return the mass that it had, which `engage` needs."""
        before = self._mass.get()
        self._mass.set(0.0)
        return before

    def spring(self, depth: Number) -> Number:
        """Return the part of the reference acceleration that pushes back out of this depth."""
        return self.softness.stiffness * impedance(self.softness, depth) * depth

    def engage(self, before: Number, depth: Number, references: Sequence[Number]) -> None:
        """Let it touch where the depth is positive, with a row for each reference acceleration."""
        share = impedance(self.softness, depth)
        inverse_mass = self.softness.inverse_mass
        mass = select(depth > 0, share / (inverse_mass - inverse_mass * share), 0.0)
        self._mass.set(mass)
        self._count = len(references)
        for row, reference in zip(self._masses, references, strict=False):
            hint = select(before > 0, row.get(), reference)
            row.set(select(hint > 0, mass, 0.0))

    def masses(self) -> np.ndarray:
        """Return D for each active row, and 0 for the others."""
        return np.array([row.get() for row in self._masses[: self._count]], dtype=object)

    def revise(self, shortfalls: Sequence[Number], revision: Revision) -> None:
        """Make active the rows whose acceleration falls short of their reference, and no others."""
        mass = self._mass.get()
        for row, shortfall in zip(self._masses, shortfalls, strict=False):
            row.set(revision.revised(row.get(), select(shortfall > 0, mass, 0.0)))
