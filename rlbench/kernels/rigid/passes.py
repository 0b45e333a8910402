"""Passes over all constraints, for 16 lanes at once: first on velocities, then on positions.

One lane needs two passes and another sixty. So a lane leaves the pack as soon as it is done, and
the next takes its seat. What a lane computes depends on neither its seat nor its neighbours.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from rlbench.kernels import records, simd
from rlbench.kernels.records import Ref, routine
from rlbench.kernels.rigid import contact, joint
from rlbench.kernels.rigid.state import FAR, LINEAR_SLOP, ZERO

ALL_SEATS = 2**simd.WIDTH - 1
VELOCITY_ROUND = 4  # passes between two looks at which lanes are done
PUSH_SHARE = np.float32(0.2)  # of an overlap, undone in each position pass
MAX_DEPTH = np.float32(3) * LINEAR_SLOP  # the overlap of skins at which a contact counts as solved


def _in_turns(enter: Any, work: Any, leave: Any) -> Callable[..., None]:
    """A routine that seats the lanes of a queue, and repeats `work` until each is done."""

    @routine
    def run(machine: Ref, worlds: Ref, queue: Ref, length: int, pack: Ref) -> None:
        free, entered = ALL_SEATS, 0
        while entered < length or free != ALL_SEATS:
            while free and entered < length:
                seat, lane = records.seat(pack, trailing_zeros(free)), queue[entered]
                seat.lane, seat.passes = lane, ZERO
                enter(machine, worlds[lane], seat)
                free, entered = free & (free - 1), entered + 1
            done = simd.bits(work(machine, pack)) & ~free
            free |= done
            while done:
                seat = records.seat(pack, trailing_zeros(done))
                leave(machine, worlds[seat.lane], seat)
                done &= done - 1

    return run


@routine
def _points_in_use(body: Ref) -> int:
    count = 0
    while simd.bits(body.point_count > count):
        count += 1
    return count


@routine
def _enter_velocities(machine: Ref, world: Ref, seat: Ref) -> None:
    for index in range(machine.joint_count):
        own, seated = world.joints[index], seat.joints[index]
        records.copy(seated.stops, own.stops)
        records.copy(seated.row, own.row)
        records.copy(seated.impulse, own.impulse)
    for index in range(machine.body_count):
        own_body, body = world.bodies[index], seat.bodies[index]
        records.copy(body.velocity, own_body.velocity)
        body.point_count = own_body.point_count
        for point in range(own_body.point_count):
            records.copy(body.points[point].row, own_body.points[point].row)
            records.copy(body.points[point].impulse, own_body.points[point].impulse)


@routine
def _velocity_round(machine: Ref, pack: Ref) -> Any:
    change = simd.splat(ZERO)
    for _ in range(VELOCITY_ROUND):
        change = simd.splat(ZERO)
        for index in range(machine.joint_count):
            change += joint.solve_velocity(machine, machine.hinges[index], pack, pack.joints[index])
        for index in range(machine.body_count):
            shape, body = machine.shapes[index], pack.bodies[index]
            for point in range(_points_in_use(body)):
                change += contact.solve_velocity(shape, body.velocity, body.points[point])
    pack.passes += VELOCITY_ROUND
    effort = machine.effort
    return (change <= effort.velocity_tolerance) | (effort.velocity_passes <= pack.passes)


@routine
def _leave_velocities(machine: Ref, world: Ref, seat: Ref) -> None:
    world.passes = seat.passes
    for index in range(machine.joint_count):
        records.copy(world.joints[index].impulse, seat.joints[index].impulse)
    for index in range(machine.body_count):
        own_body, body = world.bodies[index], seat.bodies[index]
        records.copy(own_body.velocity, body.velocity)
        for point in range(body.point_count):
            records.copy(own_body.points[point].impulse, body.points[point].impulse)
            records.clear(body.points[point].row)
            records.clear(body.points[point].impulse)
        body.point_count = 0


@routine
def _enter_positions(machine: Ref, world: Ref, seat: Ref) -> None:
    seat.error = FAR
    for index in range(machine.joint_count):
        records.copy(seat.joints[index].stops, world.joints[index].stops)
    for index in range(machine.body_count):
        own_body, body = world.bodies[index], seat.bodies[index]
        records.copy(body.pose, own_body.pose)
        body.point_count = own_body.point_count
        for point in range(own_body.point_count):
            records.copy(body.points[point].touch, own_body.points[point].touch)


@routine
def _position_pass(machine: Ref, pack: Ref) -> Any:
    depth = overshoot = gap_squared = simd.splat(ZERO)
    for index in range(machine.body_count):
        shape, body = machine.shapes[index], pack.bodies[index]
        for point in range(_points_in_use(body)):
            touch = body.points[point].touch
            depth = max(depth, contact.solve_position(shape, body.pose, touch, PUSH_SHARE))
    for index in range(machine.joint_count):
        errors = joint.solve_position(machine, machine.hinges[index], pack, pack.joints[index])
        overshoot, gap_squared = max(overshoot, errors[0]), max(gap_squared, errors[1])
    pack.passes += 1
    effort = machine.effort
    closed = (depth <= MAX_DEPTH) & (gap_squared <= LINEAR_SLOP * LINEAR_SLOP)
    settled = closed & (overshoot <= effort.position_tolerance)
    pack.error = simd.select(settled, 0, 1)
    return settled | (effort.position_passes <= pack.passes)


@routine
def _leave_positions(machine: Ref, world: Ref, seat: Ref) -> None:
    world.settled = seat.error == ZERO
    world.error = seat.passes
    for index in range(machine.body_count):
        body = seat.bodies[index]
        records.copy(world.bodies[index].pose, body.pose)
        for point in range(body.point_count):
            records.clear(body.points[point].touch)
        body.point_count = 0


solve_velocities = _in_turns(_enter_velocities, _velocity_round, _leave_velocities)
solve_positions = _in_turns(_enter_positions, _position_pass, _leave_positions)
