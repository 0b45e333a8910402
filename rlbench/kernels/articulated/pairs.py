"""Contacts between two of the robot's own capsules.

Such a row joins two links, which the elimination cannot take in. It corrects the solution
afterwards, by the Sherman-Morrison formula.
"""

import functools
import operator
from typing import NamedTuple

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.articulated.elimination import Accelerations, Elimination
from rlbench.kernels.articulated.kinematics import Frame
from rlbench.kernels.articulated.model import Pair
from rlbench.kernels.articulated.rows import Revision, Rows
from rlbench.kernels.articulated.spatial import ZERO, dot, join, wrench_from
from rlbench.kernels.staged import Kept, Mask, Number, Variable, clip, maximum, select

SLACK = 1.01  # Even with rounding, a lane that is not near must not touch.


class PairTouch:
    """One row, along the line between the capsules' nearest points."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self._rows = Rows(pair.softness, 1)

    def comes_near(self, frames: list[Frame]) -> Mask:
        """Return the lanes in which the spheres around the two capsules touch."""
        first, second, softness = self.pair
        apart = frames[second.link].point(second.centre) - frames[first.link].point(first.centre)
        reach = first.half_length + first.radius + second.half_length + second.radius
        near: Mask = dot(apart, apart) < (SLACK * (reach + softness.margin)) ** 2
        return near

    def release(self) -> None:
        """Let it touch in no lane, unless `detect` follows."""
        self._before = self._rows.release()

    def detect(self, frames: list[Frame], motions: list[np.ndarray]) -> Mask:
        """Find where it touches, and the acceleration that this asks for. Return the lanes."""
        first, second, softness = self.pair
        start, end = _nearest_points(self.pair, frames)
        length = maximum(staged.sqrt(dot(end - start, end - start)), 1e-12)
        normal = (end - start) * (1 / length)
        distance = length - (first.radius + second.radius)
        depth = softness.margin - distance
        point = start + normal * (first.radius + distance / 2)
        self._wrenches = {
            link: Kept(wrench_from(join(ZERO, normal * sign), point - frames[link].origin))
            for link, sign in ((first.link, -1), (second.link, 1))
        }
        reference = self._rows.spring(depth) - softness.damping * self.parting(motions)
        self._reference = Kept(reference)
        self._rows.engage(self._before, depth, [reference])
        touches: Mask = depth > 0
        return touches

    def wrenches(self) -> dict[int, np.ndarray]:
        """Return what a unit force of the row does to each of the two links."""
        return {link: wrench.get() for link, wrench in self._wrenches.items()}

    def parting(self, motions: list[np.ndarray] | np.ndarray) -> Number:
        """Return the rate at which these motions of the links part the capsules."""
        return sum(dot(wrench, motions[link]) for link, wrench in self.wrenches().items())

    def mass(self) -> Number:
        """Return D where the row is active, and else 0."""
        return self._rows.masses()[0]

    def shortfall(self, accelerations: list[np.ndarray] | np.ndarray) -> Number:
        """Return how far the links' accelerations leave the row below its reference."""
        return self._reference.get() - self.parting(accelerations)

    def revise(self, accelerations: list[np.ndarray], revision: Revision) -> None:
        """Decide from the links' accelerations whether the row is active."""
        self._rows.revise([self.shortfall(accelerations)], revision)


def _nearest_points(pair: Pair, frames: list[Frame]) -> tuple[np.ndarray, np.ndarray]:
    """Return the point on each capsule's segment that is nearest to the other's."""
    first, second, _ = pair
    start = frames[first.link].point(first.centre)
    end = frames[second.link].point(second.centre)
    first_axis = frames[first.link].rotation @ first.axis
    second_axis = frames[second.link].rotation @ second.axis
    cos = dot(first_axis, second_axis)
    on_first = dot(end - start, first_axis)
    on_second = dot(start - end, second_axis)

    along_first = (on_first + cos * on_second) / maximum(1 - cos * cos, 1e-7)
    along_first = clip(along_first, -first.half_length, first.half_length)
    along_second = clip(on_second + cos * along_first, -second.half_length, second.half_length)
    along_first = clip(on_first + cos * along_second, -first.half_length, first.half_length)
    return start + first_axis * along_first, end + second_axis * along_second


def detect(
    touches: list[PairTouch], frames: list[Frame], motions: list[np.ndarray], taken: Mask
) -> staged.Flag:
    """Find the pairs that touch, and return whether any does in some lane."""
    for touch in touches:
        touch.release()
    near = functools.reduce(operator.or_, (touch.comes_near(frames) for touch in touches))
    touching = Variable(False, bool)
    with staged.when((near & taken).any()):
        found = [touch.detect(frames, motions) for touch in touches]
        touching.set(functools.reduce(operator.or_, found) & taken)
    flag: staged.Flag = touching.get().any()
    return flag


class _Update(NamedTuple):
    """One row's change to the inverse of the equations."""

    touch: PairTouch
    response: Accelerations  # to a unit force, with the earlier rows in place
    gain: Number  # the force for each unit of shortfall


def corrected(
    touches: list[PairTouch], elimination: Elimination, solution: Accelerations
) -> Accelerations:
    """Return the solution with the active rows of the pairs."""
    updates: list[_Update] = []
    for touch in touches:
        response = elimination.response(touch.wrenches())
        for earlier in updates:
            force = -earlier.gain * earlier.touch.parting(response.links)
            response = _pushed(response, earlier.response, force)
        mass = touch.mass()
        gain = select(mass > 0, mass / (1 + mass * touch.parting(response.links)), 0.0)
        solution = _pushed(solution, response, gain * touch.shortfall(solution.links))
        updates.append(_Update(touch, response, gain))
    return solution


def _pushed(solution: Accelerations, response: Accelerations, force: Number) -> Accelerations:
    links = np.array(solution.links) + np.array(response.links) * force
    return Accelerations(solution.joints + response.joints * force, list(links))
