"""Passes over all constraints, for 16 worlds at once: first on velocities, then on positions.

One world needs two passes and another a hundred. So only the first round is done in the worlds' own
packs. Those that need more queue for a shared pack, which each leaves as soon as it is done. What a
world computes depends on neither its seat nor its neighbours.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.kernels import records, simd
from rlbench.kernels.records import Ref, routine, subroutine
from rlbench.kernels.rigid import contact, joint
from rlbench.kernels.rigid.body import move, points_in_use
from rlbench.kernels.rigid.state import DT, LINEAR_SLOP, ZERO, single

ALL_SEATS = 2**simd.WIDTH - 1
ROUND = 4  # velocity passes between two looks at which worlds are done
PUSH_SHARE = single(0.2)  # of an overlap, undone in each position pass
MAX_DEPTH = single(3) * LINEAR_SLOP  # the overlap of skins at which a contact counts as solved


@routine
def taken_seats(count: int, pack: int) -> int:
    """As bits, if `count` worlds fill the packs from the first on."""
    return ALL_SEATS >> max((pack + 1) * simd.WIDTH - count, 0)


def _in_rounds(begin: Any, work: Any, enter: Any, leave: Any) -> Callable[..., None]:
    """A routine that gives each pack to `begin`, and repeats `work` until every world is done.

    Both return the seats that are done, as bits. `enter` and `leave` copy a world's part of the
    problem to its seat in the shared pack, and back.
    """

    @routine
    def run(machine: Ref, packs: Ref, count: int, shared: Ref, guests: np.ndarray) -> None:
        free, begun, waiting = ALL_SEATS, 0, 0
        while True:
            while free and (waiting or begun * simd.WIDTH < count):
                if waiting:
                    seat, place = records.lowest(free), (begun - 1) * simd.WIDTH
                    guests[seat] = place + records.lowest(waiting)
                    enter(machine, records.at(packs, guests[seat]), records.seat(shared, seat))
                    free, waiting = free & (free - 1), waiting & (waiting - 1)
                else:
                    waiting = taken_seats(count, begun) & ~begin(machine, packs[begun])
                    begun += 1
            if free == ALL_SEATS:
                return
            done = work(machine, shared) & ~free
            free |= done
            while done:
                seat = records.lowest(done)
                leave(machine, records.at(packs, guests[seat]), records.seat(shared, seat))
                done &= done - 1

    return run


@routine
def _begin_velocities(machine: Ref, pack: Ref) -> int:
    """Apply gravity, start from the last step's impulses, and do the first round.

    What error is left after it is the slow kind, where a light limb carries a heavy body. With
    each change stretched by w, a pass does the work of w / (2 - w) passes on that.
    """
    for index in range(machine.body_count):
        shape, body = machine.shapes[index], pack.bodies[index]
        body.velocity.y += DT * machine.gravity
        for point in points_in_use(body):
            contact.prepare(shape, body, body.points[point])
            contact.warm_start(shape, body, body.points[point])
    for index in range(machine.joint_count):
        joint.prepare(machine, machine.hinges[index], pack, pack.joints[index])
        joint.warm_start(machine, machine.hinges[index], pack, pack.joints[index])
    pack.passes = ZERO
    done = _velocity_round(machine, pack)
    for index in range(machine.joint_count):
        joint.relax(pack.joints[index], machine.effort.relaxation)
    for index in range(machine.body_count):
        for point in points_in_use(pack.bodies[index]):
            contact.relax(pack.bodies[index].points[point].row, machine.effort.relaxation)
    return done


@routine
def _enter_velocities(machine: Ref, world: Ref, seat: Ref) -> None:
    seat.passes = world.passes
    for index in range(machine.joint_count):
        own, seated = world.joints[index], seat.joints[index]
        records.copy(seated.motor, own.motor)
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
def _velocity_pass(machine: Ref, pack: Ref) -> Any:
    change = simd.splat(ZERO)
    for index in range(machine.joint_count):
        change += joint.solve_velocity(machine, machine.hinges[index], pack, pack.joints[index])
    for index in range(machine.body_count):
        shape, body = machine.shapes[index], pack.bodies[index]
        for point in points_in_use(body):
            change += contact.solve_velocity(shape, body.velocity, body.points[point])
    return change


@subroutine
def _velocity_round(machine: Ref, pack: Ref) -> int:
    effort = machine.effort
    for _ in range(ROUND - 1):  # Apart from the last, so that no time goes into their sums.
        _velocity_pass(machine, pack)
    change = _velocity_pass(machine, pack)
    pack.passes += ROUND
    steady = change <= effort.velocity_tolerance
    return simd.bits(steady | (pack.passes >= effort.velocity_passes))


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
def _begin_positions(machine: Ref, pack: Ref) -> int:
    for index in range(machine.joint_count if machine.effort.split_motors else 0):
        joint.wind_up(machine, machine.hinges[index], pack, pack.joints[index])
    for index in range(machine.body_count):
        move(pack.bodies[index], DT)
    pack.passes = ZERO
    return _position_pass(machine, pack)


@routine
def _enter_positions(machine: Ref, world: Ref, seat: Ref) -> None:
    seat.passes = world.passes
    for index in range(machine.joint_count):
        records.copy(seat.joints[index].stops, world.joints[index].stops)
    for index in range(machine.body_count):
        own_body, body = world.bodies[index], seat.bodies[index]
        records.copy(body.pose, own_body.pose)
        body.point_count = own_body.point_count
        for point in range(own_body.point_count):
            records.copy(body.points[point].touch, own_body.points[point].touch)


@subroutine
def _position_pass(machine: Ref, pack: Ref) -> int:
    depth = overshoot = gap_squared = simd.splat(ZERO)
    for index in range(machine.body_count):
        shape, body = machine.shapes[index], pack.bodies[index]
        for point in points_in_use(body):
            touch = body.points[point].touch
            depth = max(depth, contact.solve_position(shape, body.pose, touch, PUSH_SHARE))
    for index in range(machine.joint_count):
        errors = joint.solve_position(machine, machine.hinges[index], pack, pack.joints[index])
        overshoot, gap_squared = max(overshoot, errors[0]), max(gap_squared, errors[1])
    pack.passes += 1
    effort = machine.effort
    closed = (depth <= MAX_DEPTH) & (gap_squared <= LINEAR_SLOP * LINEAR_SLOP)
    settled = closed & (overshoot <= effort.position_tolerance)
    pack.settled = simd.select(settled, 1, 0)
    return simd.bits(settled | (pack.passes >= effort.position_passes))


@routine
def _leave_positions(machine: Ref, world: Ref, seat: Ref) -> None:
    world.passes, world.settled = seat.passes, seat.settled
    for index in range(machine.body_count):
        body = seat.bodies[index]
        records.copy(world.bodies[index].pose, body.pose)
        for point in range(body.point_count):
            records.clear(body.points[point].touch)
        body.point_count = 0


solve_velocities = _in_rounds(
    _begin_velocities, _velocity_round, _enter_velocities, _leave_velocities
)
solve_positions = _in_rounds(_begin_positions, _position_pass, _enter_positions, _leave_positions)
