"""A revolute joint: a pin through two bodies, a motor, and a limit on each side.

The three can be solved as one exact block, which needs the fewest passes. Box2D splits the motor
off. That has the same solution, but a light limb under load is still far from it after 180 passes,
and gives like a spring. The solver calls these functions on packs.
"""

import math
from typing import Any

from rlbench.kernels import simd
from rlbench.kernels.records import Ref, routine
from rlbench.kernels.rigid.body import push
from rlbench.kernels.rigid.state import ANGULAR_SLOP, BOX2D_PASSES, DT, FAR, ONE, ZERO, single
from rlbench.kernels.trig import sincos32

MAX_CORRECTION = single(math.radians(8))  # in one position pass


@routine
def angle(hinge: Ref, world: Ref) -> Any:
    return world.bodies[hinge.b].pose.angle - world.bodies[hinge.a].pose.angle - hinge.reference


@routine
def speed(hinge: Ref, world: Ref) -> Any:
    return world.bodies[hinge.b].velocity.spin - world.bodies[hinge.a].velocity.spin


@routine
def _pin_mass(a: Ref, b: Ref, ax: Any, ay: Any, bx: Any, by: Any) -> tuple[Any, Any, Any]:
    """The inverse of K, the symmetric matrix from an impulse at the pin to the pin's velocity."""
    mass, ia, ib = a.inverse_mass + b.inverse_mass, a.inverse_inertia, b.inverse_inertia
    xx, yy = mass + ia * ay * ay + ib * by * by, mass + ia * ax * ax + ib * bx * bx
    minus_xy = ia * ax * ay + ib * bx * by
    scale = ONE / (xx * yy - minus_xy * minus_xy)
    return yy * scale, minus_xy * scale, xx * scale


@routine
def prepare(machine: Ref, hinge: Ref, world: Ref, joint: Ref) -> None:
    a, b, row = world.bodies[hinge.a], world.bodies[hinge.b], joint.row
    shape_a, shape_b = machine.shapes[hinge.a], machine.shapes[hinge.b]
    ax, ay = a.cos * hinge.ax - a.sin * hinge.ay, a.sin * hinge.ax + a.cos * hinge.ay
    bx, by = b.cos * hinge.bx - b.sin * hinge.by, b.sin * hinge.bx + b.cos * hinge.by
    xx, xy, yy = _pin_mass(shape_a, shape_b, ax, ay, bx, by)
    # A unit of angular impulse moves the pin at (kx, ky).
    ia, ib = shape_a.inverse_inertia, shape_b.inverse_inertia
    kx, ky = -ia * ay - ib * by, ia * ax + ib * bx
    coupling_x, coupling_y = xx * kx + xy * ky, xy * kx + yy * ky
    inertia = ONE / (ia + ib - kx * coupling_x - ky * coupling_y)

    row.ax, row.ay, row.bx, row.by = ax, ay, bx, by
    row.mass_xx, row.mass_xy, row.mass_yy = xx, xy, yy
    row.coupling_x, row.coupling_y, row.inertia = coupling_x, coupling_y, inertia
    turned = angle(hinge, world)
    lower, upper = turned <= hinge.lower, turned >= hinge.upper
    joint.stops.lower = simd.select(lower, ZERO, -FAR)
    joint.stops.upper = simd.select(upper, ZERO, FAR)
    impulse = joint.impulse
    if machine.effort.split_motors:
        joint.motor.inertia, row.drive, row.cap = ONE / (ia + ib), ZERO, ZERO
        impulse.angular = simd.select(lower | upper, impulse.angular, ZERO)
    else:
        row.drive, row.cap = inertia * joint.motor.speed, DT * joint.motor.max_torque
        # The last step may have had a split motor.
        impulse.angular, impulse.motor = impulse.angular + impulse.motor, ZERO


@routine
def relax(joint: Ref, factor: float) -> None:
    """Stretch every later change of the impulses."""
    row = joint.row
    row.mass_xx *= factor
    row.mass_xy *= factor
    row.mass_yy *= factor
    row.inertia *= factor
    row.drive *= factor
    joint.motor.inertia *= factor


@routine
def _apply(machine: Ref, hinge: Ref, world: Ref, row: Ref, x: Any, y: Any, angular: Any) -> None:
    on_a, on_b = angular + row.ax * y - row.ay * x, angular + row.bx * y - row.by * x
    push(machine.shapes[hinge.a], world.bodies[hinge.a], -x, -y, -on_a)
    push(machine.shapes[hinge.b], world.bodies[hinge.b], x, y, on_b)


@routine
def warm_start(machine: Ref, hinge: Ref, world: Ref, joint: Ref) -> None:
    impulse = joint.impulse
    _apply(machine, hinge, world, joint.row, impulse.x, impulse.y, impulse.angular + impulse.motor)


@routine
def _motor_change(hinge: Ref, world: Ref, joint: Ref, inertia: Any) -> Any:
    cap = DT * joint.motor.max_torque
    wanted = joint.impulse.motor + inertia * (joint.motor.speed - speed(hinge, world))
    return min(max(wanted, -cap), cap) - joint.impulse.motor


@routine
def _solve_motor(machine: Ref, hinge: Ref, world: Ref, joint: Ref) -> Any:
    """For a split motor. Returns the change of its impulse."""
    change = _motor_change(hinge, world, joint, joint.motor.inertia)
    joint.impulse.motor += change
    world.bodies[hinge.a].velocity.spin -= machine.shapes[hinge.a].inverse_inertia * change
    world.bodies[hinge.b].velocity.spin += machine.shapes[hinge.b].inverse_inertia * change
    return change


@routine
def wind_up(machine: Ref, hinge: Ref, world: Ref, joint: Ref) -> None:
    """Make up for the passes that were left out, in which a split motor would have pressed on.

    Against a limit it moves nothing, but it builds up the impulse that later carries a load.
    """
    a, b, impulse = machine.shapes[hinge.a], machine.shapes[hinge.b], joint.impulse
    skipped = max(BOX2D_PASSES - world.passes, ZERO)
    change = _motor_change(hinge, world, joint, skipped / (a.inverse_inertia + b.inverse_inertia))
    change = simd.select(change * impulse.angular < ZERO, change, ZERO)
    impulse.motor, impulse.angular = impulse.motor + change, impulse.angular - change


@routine
def solve_velocity(machine: Ref, hinge: Ref, world: Ref, joint: Ref) -> Any:
    """Returns by how much the impulse changed."""
    split = machine.effort.split_motors
    driven = _solve_motor(machine, hinge, world, joint) if split else simd.splat(ZERO)
    a, b = world.bodies[hinge.a].velocity, world.bodies[hinge.b].velocity
    row, impulse = joint.row, joint.impulse
    slip_x = (b.x - b.spin * row.by) - (a.x - a.spin * row.ay)
    slip_y = (b.y + b.spin * row.bx) - (a.y + a.spin * row.ax)

    # With the pin holding, `halt` is the angular impulse that would stop the joint.
    spin = b.spin - a.spin - row.coupling_x * slip_x - row.coupling_y * slip_y
    halt = impulse.angular - row.inertia * spin
    motor = min(max(halt + row.drive, -row.cap), row.cap)
    angular = min(max(motor, halt + joint.stops.lower), halt + joint.stops.upper)

    twist = angular - impulse.angular
    x = -(row.mass_xx * slip_x + row.mass_xy * slip_y) - row.coupling_x * twist
    y = -(row.mass_xy * slip_x + row.mass_yy * slip_y) - row.coupling_y * twist
    impulse.x, impulse.y, impulse.angular = impulse.x + x, impulse.y + y, angular
    _apply(machine, hinge, world, row, x, y, twist)
    return abs(x) + abs(y) + abs(twist + driven)


@routine
def solve_position(machine: Ref, hinge: Ref, world: Ref, joint: Ref) -> tuple[Any, Any]:
    """Returns how far the joint was past its limit's slop, and the square of the pin's gap."""
    a, b = world.bodies[hinge.a].pose, world.bodies[hinge.b].pose
    shape_a, shape_b = machine.shapes[hinge.a], machine.shapes[hinge.b]
    ia, ib, turned = shape_a.inverse_inertia, shape_b.inverse_inertia, angle(hinge, world)

    under = max((hinge.lower - ANGULAR_SLOP) - turned + joint.stops.lower, ZERO)
    over = max(turned - (hinge.upper + ANGULAR_SLOP) - joint.stops.upper, ZERO)
    turn = min(under, MAX_CORRECTION) - min(over, MAX_CORRECTION)
    angle_a, angle_b = a.angle - ia / (ia + ib) * turn, b.angle + ib / (ia + ib) * turn

    (sin_a, cos_a), (sin_b, cos_b) = sincos32(angle_a), sincos32(angle_b)
    ax, ay = cos_a * hinge.ax - sin_a * hinge.ay, sin_a * hinge.ax + cos_a * hinge.ay
    bx, by = cos_b * hinge.bx - sin_b * hinge.by, sin_b * hinge.bx + cos_b * hinge.by
    gap_x, gap_y = (a.x - b.x) + (ax - bx), (a.y - b.y) + (ay - by)
    xx, xy, yy = _pin_mass(shape_a, shape_b, ax, ay, bx, by)
    x, y = xx * gap_x + xy * gap_y, xy * gap_x + yy * gap_y
    a.x, a.y = a.x - shape_a.inverse_mass * x, a.y - shape_a.inverse_mass * y
    b.x, b.y = b.x + shape_b.inverse_mass * x, b.y + shape_b.inverse_mass * y
    a.angle, b.angle = angle_a - ia * (ax * y - ay * x), angle_b + ib * (bx * y - by * x)
    return under + over, gap_x * gap_x + gap_y * gap_y
