"""The accelerations of a robot under its limits and contacts."""

import math
from collections.abc import Iterator

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.articulated import floor, pairs
from rlbench.kernels.articulated.elimination import Accelerations, Elimination, Load
from rlbench.kernels.articulated.kinematics import Base, Frame, motions_of
from rlbench.kernels.articulated.limits import JointLimit
from rlbench.kernels.articulated.model import Model
from rlbench.kernels.articulated.rows import Revision
from rlbench.kernels.articulated.spatial import ZERO, join, wrench_from
from rlbench.kernels.staged import Kept, Mask, Variable

MOST_PASSES = 100  # Only a row whose force is zero but for rounding can change sides for ever.


class Solver:
    """Guesses which rows are active, solves the linear equations, and revises the guess.

    A lane that has settled gets the same bits from every further pass, so its result does not
    depend on how many passes its neighbours need.
    """

    def __init__(self, model: Model, taken: Mask) -> None:
        """Make it outside the loop over steps, so that each solve can begin from the last one."""
        self._model = model
        self._taken = taken
        self._floor_height = staged.select(taken, model.floor_height, -math.inf)
        joints = [link.joint for link in model.links]
        self._limits = [JointLimit(joint, joint.limit) for joint in joints if joint.limit]
        self._pairs = [pairs.PairTouch(pair) for pair in model.pairs]
        self._on_floor: list[list[floor.FloorTouch]] = [[] for _ in model.links]
        for contact in model.floor_contacts:
            self._on_floor[contact.capsule.link].append(floor.FloorTouch(contact))

    def detect(
        self,
        positions: np.ndarray,
        velocities: np.ndarray,
        base: Base,
        frames: list[Frame],
        motions: list[np.ndarray],
    ) -> None:
        """Find the limits and contacts that touch."""
        self._frames = frames
        for limit in self._limits:
            limit.detect(positions, velocities)
        for touches, frame, motion in zip(self._on_floor, frames, motions, strict=True):
            for touch in touches:
                touch.detect(base, frame, motion, self._floor_height)
        if self._pairs:
            self._pairs_touch = pairs.detect(self._pairs, frames, motions, self._taken)

    def solve(self, loads: list[Load], forces: np.ndarray) -> np.ndarray:
        """Return the acceleration of each degree of freedom."""
        with staged.repeat(MOST_PASSES) as passes:
            solution = self._solve_active(loads, forces)
            result = Kept(solution.joints)
            revision = Revision(passes.index)
            self._revise(solution, revision)
            passes.leave_if(~(revision.unsettled() & self._taken).any())
        accelerations: np.ndarray = result.get()
        return accelerations

    def _solve_active(self, loads: list[Load], forces: np.ndarray) -> Accelerations:
        armature = self._model.armature.astype(object)
        forces = forces.copy()
        for limit in self._limits:
            limit.add_to(armature, forces)

        def on_floor(index: int, load: Load) -> Load:
            return floor.load_with(self._on_floor[index], load)

        elimination = Elimination(self._model, self._frames, loads, armature, forces, on_floor)
        solution = elimination.accelerations()
        if not self._pairs:
            return solution
        joints = Kept(solution.joints)
        links = Kept(np.array(solution.links))
        with staged.when(self._pairs_touch):
            solution = pairs.corrected(self._pairs, elimination, solution)
            joints.set(solution.joints)
            links.set(np.array(solution.links))
        return Accelerations(joints.get(), list(links.get()))

    def _revise(self, solution: Accelerations, revision: Revision) -> None:
        for limit in self._limits:
            limit.revise(solution.joints, revision)
        for touch in self._touching():
            touch.revise(solution.links[touch.contact.capsule.link], revision)
        if self._pairs:
            with staged.when(self._pairs_touch):
                for pair in self._pairs:
                    pair.revise(solution.links, revision)

    def _touching(self) -> Iterator[floor.FloorTouch]:
        """Yield each contact with the floor, inside a branch that is taken if it touches."""
        for touches in filter(None, self._on_floor):
            with staged.when(floor.any_touches(touches)):
                for touch in touches:
                    with staged.when(touch.touches):
                        yield touch

    def contact_wrenches(self, accelerations: np.ndarray, about: np.ndarray) -> np.ndarray:
        """Return the contacts' wrench on each body, about a point, after a `solve`."""
        links = motions_of(self._model, self._frames, accelerations)
        totals = [Variable(np.zeros(6), in_memory=True) for _ in self._model.bodies]

        def add(body: int, wrench: np.ndarray, offset: np.ndarray) -> None:
            origin = self._frames[self._model.bodies[body].link].origin
            totals[body].set(totals[body].get() + wrench_from(wrench, origin - about + offset))

        for touch in self._touching():
            capsule = touch.contact.capsule
            force, point = touch.force(links[capsule.link])
            add(capsule.body, join(ZERO, force), point)
        if self._pairs:
            with staged.when(self._pairs_touch):
                for pair in self._pairs:
                    push = pair.mass() * pair.shortfall(links)
                    for capsule in pair.pair.first, pair.pair.second:
                        add(capsule.body, pair.wrenches()[capsule.link] * push, ZERO)
        return np.array([total.get() for total in totals])
