"""Passes over all constraints, which find the velocities that meet them."""

from collections.abc import Sequence

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid import contact, joint
from rlbench.kernels.rigid.machine import Link, Machine
from rlbench.kernels.rigid.polygon import Frame
from rlbench.kernels.rigid.scene import Rounds, Scene
from rlbench.kernels.rigid.state import DT, VELOCITY, Ref
from rlbench.kernels.staged import Index, Mask, Number, lanes, records

ROUND = 4  # passes between two looks at which worlds are done


def problem_layout(machine: Machine) -> np.dtype:
    """Return the layout of all that the passes work on."""
    return record(
        "passes",
        bodies=(record(velocity=VELOCITY), (len(machine.shapes),)),
        joints=(joint.ROW, (len(machine.links),)),
        touches=(contact.ROWS, (len(machine.shapes),)),
    )


def _interleaved(links: Sequence[Link]) -> list[tuple[int, Link]]:
    """Return every other joint, and then the rest.

    Along a chain, joints that follow each other then share no body, so the CPU can overlap them.
    """
    numbered = list(enumerate(links))
    return numbered[::2] + numbered[1::2]


class Velocities(Rounds):
    """The stage that applies gravity, and then the impulses of the joints and the terrain."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.scene = scene
        self.machine = scene.machine
        self.own = records.local(problem_layout(scene.machine))  # of the pack that was begun last
        self.shared = scene.shared.velocities

    def begin(self, pack: Index) -> Mask:
        """Start from the last step's impulses, and do the first round.

        What error is left after it is the slow kind, where a light limb carries a heavy body. With
        each change stretched by w, a pass does the work of w / (2 - w) passes on that.
        """
        world, own = self.scene.worlds[pack], self.own
        self._prepare(world)
        unfinished: Mask = self.scene.taken(pack) & ~self._round(own, 1.0)
        factor = self.scene.settings.relaxation
        world.passes = own.passes
        for index in range(len(self.machine.links)):
            records.assign(world.joints[index], own.joints[index], "impulse")
            joint.relax(own.joints[index], factor)
        for index in range(len(self.machine.shapes)):
            body, touches = world.bodies[index], own.touches[index]
            records.assign(body, own.bodies[index], "velocity")
            for point in staged.loop(lanes.largest(touches.count)):
                records.assign(body.touches.points[point], touches.rows[point], "impulse")
                contact.relax(touches.rows[point], factor)
        return unfinished

    def _prepare(self, world: Ref) -> None:
        own = self.own
        own.passes = 0.0
        for index, shape in enumerate(self.machine.shapes):
            body, touches, velocity = (
                world.bodies[index],
                own.touches[index],
                own.bodies[index].velocity,
            )
            records.assign(velocity, body.velocity)
            velocity.y += DT * self.scene.settings.gravity
            touches.count = body.touches.count
            for number in staged.loop(lanes.largest(touches.count)):
                point, row = body.touches.points[number], touches.rows[number]
                contact.prepare(shape, Frame.of(body), point.touch, row)
                records.assign(row, point, "impulse")
                contact.warm_start(shape, velocity, row)
        for index, link in enumerate(self.machine.links):
            joint.prepare(link, world.bodies, world.joints[index], own.joints[index])
            joint.warm_start(link, own.bodies, own.joints[index])

    def enter(self, pack: Index, lane: Index, seat: Index) -> None:
        records.copy_lane(self.shared, seat, self.own, lane, "passes", "bodies", "joints")
        for index in range(len(self.machine.shapes)):
            own, seated = self.own.touches[index], self.shared.touches[index]
            records.copy_lane(seated, seat, own, lane, "count")
            for point in staged.loop(lanes.index_in(own.count, lane)):
                records.copy_lane(seated.rows[point], seat, own.rows[point], lane)

    def work(self) -> Mask:
        return self._round(self.shared, self.scene.settings.relaxation)

    def leave(self, pack: Index, lane: Index, seat: Index) -> None:
        world, shared = self.scene.worlds[pack], self.shared
        records.copy_lane(world, lane, shared, seat, "passes")
        for index in range(len(self.machine.links)):
            records.copy_lane(world.joints[index], lane, shared.joints[index], seat, "impulse")
        for index in range(len(self.machine.shapes)):
            body, touches = world.bodies[index], shared.touches[index]
            records.copy_lane(body, lane, shared.bodies[index], seat, "velocity")
            for point in staged.loop(lanes.index_in(touches.count, seat)):
                row = touches.rows[point]
                records.copy_lane(body.touches.points[point], lane, row, seat, "impulse")
                records.clear_lane(row, seat)
            records.clear_lane(touches, seat, "count")

    def _round(self, problem: Ref, relaxation: Number) -> Mask:
        """Do some passes, and return the lanes that are done."""
        settings = self.scene.settings
        counts = [lanes.largest(problem.touches[i].count) for i in range(len(self.machine.shapes))]

        def one_pass() -> Number:
            change = staged.Variable(0.0)
            for index, link in _interleaved(self.machine.links):
                solved = joint.solve_velocity(
                    link, problem.bodies, problem.joints[index], relaxation
                )
                change.set(change.get() + solved)
            for index, shape in enumerate(self.machine.shapes):
                with staged.when(~(counts[index] < 1)):
                    velocity = records.local(VELOCITY)
                    records.assign(velocity, problem.bodies[index].velocity)
                    for point in staged.loop(counts[index]):
                        row = problem.touches[index].rows[point]
                        change.set(change.get() + contact.solve_velocity(shape, velocity, row))
                    records.assign(problem.bodies[index].velocity, velocity)
            return change.get()

        # The last pass is apart from the others, so that no time goes into their sums.
        for _ in staged.loop(ROUND - 1):
            one_pass()
        unsteady = one_pass() > settings.velocity_tolerance
        problem.passes += ROUND
        done: Mask = ~(unsteady & (problem.passes < settings.velocity_passes))
        return done
