"""A revolute joint: a pin through two bodies, a motor, and a limit on each side.

The three can be solved as one exact block, which needs the fewest passes. Box2D splits the motor
off. That has the same solution, but a light limb under load is still far from it after 180 passes,
and gives like a spring.
"""

import math
from collections.abc import Sequence

import numpy as np

from rlbench.kernels.records import record
from rlbench.kernels.rigid.body import push
from rlbench.kernels.rigid.machine import Link
from rlbench.kernels.rigid.polygon import Frame
from rlbench.kernels.rigid.state import (
    ANGULAR_SLOP,
    BOX2D_PASSES,
    DT,
    FAR,
    JOINT_IMPULSE,
    STOPS,
    Ref,
)
from rlbench.kernels.staged import Number, clip, maximum, minimum, records, select

MAX_CORRECTION = math.radians(8)  # in one position pass

# What the velocity passes need of a joint. Only the impulse changes during them.
ROW: np.dtype = record(
    "ax ay bx by"  # the pin from each centre, in the world's axes
    " mass_xx mass_xy mass_yy"  # the inverse of the pin's 2x2 matrix K
    " coupling_x coupling_y"  # the pin's impulse that offsets a unit of angular impulse
    " inertia"  # about the pin, of one body against the other
    " drive cap",  # the impulse that takes the joint from rest to the motor's speed, and its bound
    stops=STOPS,
    impulse=JOINT_IMPULSE,
)


def angle(link: Link, bodies: Ref) -> Number:
    """Return how far the joint has turned."""
    return bodies[link.b].pose.angle - bodies[link.a].pose.angle - link.reference


def speed(link: Link, bodies: Ref) -> Number:
    """Return how fast the joint turns."""
    return bodies[link.b].velocity.spin - bodies[link.a].velocity.spin


def _motor_inertia(link: Link) -> float:
    """Return the inertia that a split motor meets, which knows nothing of the pin."""
    return 1 / (link.shape_a.inverse_inertia + link.shape_b.inverse_inertia)


def _pin_matrix(link: Link, ax: Number, ay: Number, bx: Number, by: Number) -> Sequence[Number]:
    """Return the inverse of K, which takes an impulse at the pin to the pin's velocity.

    It comes as the three entries of a symmetric matrix, and a factor for all of them.
    """
    a, b = link.shape_a, link.shape_b
    mass, ia, ib = a.inverse_mass + b.inverse_mass, a.inverse_inertia, b.inverse_inertia
    xx = mass + ia * ay * ay + ib * by * by
    yy = mass + ia * ax * ax + ib * bx * bx
    minus_xy = ia * ax * ay + ib * bx * by
    return yy, minus_xy, xx, 1 / (xx * yy - minus_xy * minus_xy)


def prepare(link: Link, bodies: Ref, joint: Ref, row: Ref) -> None:
    """Fill in a joint's row, and note which of its limits count in this step."""
    ax, ay = Frame.of(bodies[link.a]).turn(*link.pin_a)
    bx, by = Frame.of(bodies[link.b]).turn(*link.pin_b)
    *entries, factor = _pin_matrix(link, ax, ay, bx, by)
    xx, xy, yy = (entry * factor for entry in entries)
    # A unit of angular impulse moves the pin at (kx, ky).
    ia, ib = link.shape_a.inverse_inertia, link.shape_b.inverse_inertia
    kx = -ia * ay - ib * by
    ky = ia * ax + ib * bx
    row.ax, row.ay, row.bx, row.by = ax, ay, bx, by
    row.mass_xx, row.mass_xy, row.mass_yy = xx, xy, yy
    row.coupling_x = xx * kx + xy * ky
    row.coupling_y = xy * kx + yy * ky
    row.inertia = 1 / (ia + ib - kx * row.coupling_x - ky * row.coupling_y)
    row.drive = (_motor_inertia(link) if link.split else row.inertia) * joint.motor.speed
    row.cap = DT * joint.motor.max_torque

    turned = angle(link, bodies)
    at_lower = turned <= link.lower
    at_upper = turned >= link.upper
    joint.stops.lower = select(at_lower, 0.0, -FAR)
    joint.stops.upper = select(at_upper, 0.0, FAR)
    records.assign(row, joint, "stops", "impulse")
    if link.split:
        row.impulse.angular = select(at_lower | at_upper, row.impulse.angular, 0.0)


def relax(row: Ref, factor: Number) -> None:
    """Stretch every later change of the impulses. A split motor needs the factor in each pass."""
    row.mass_xx *= factor
    row.mass_xy *= factor
    row.mass_yy *= factor
    row.inertia *= factor
    row.drive *= factor


def _apply(link: Link, bodies: Ref, row: Ref, x: Number, y: Number, angular: Number) -> None:
    on_a = angular + row.ax * y - row.ay * x
    on_b = angular + row.bx * y - row.by * x
    push(link.shape_a, bodies[link.a].velocity, -x, -y, -on_a)
    push(link.shape_b, bodies[link.b].velocity, x, y, on_b)


def warm_start(link: Link, bodies: Ref, row: Ref) -> None:
    """Apply the impulse with which the passes begin."""
    impulse = row.impulse
    _apply(link, bodies, row, impulse.x, impulse.y, impulse.angular + impulse.motor)


def _solve_motor(link: Link, bodies: Ref, row: Ref, relaxation: Number) -> Number:
    """Solve a split motor, and return the change of its impulse."""
    before = row.impulse.motor
    wanted = row.drive - (relaxation * _motor_inertia(link)) * speed(link, bodies)
    change = clip(wanted, -row.cap - before, row.cap - before)
    row.impulse.motor = before + change
    bodies[link.a].velocity.spin -= link.shape_a.inverse_inertia * change
    bodies[link.b].velocity.spin += link.shape_b.inverse_inertia * change
    return change


def wind_up(link: Link, world: Ref, joint: Ref) -> None:
    """Make up for the passes that were left out, in which a split motor would have pressed on.

    Against a limit it moves nothing, but it builds up the impulse that later carries a load.
    """
    impulse = joint.impulse
    skipped = maximum(BOX2D_PASSES - world.passes, 0.0)
    lag = joint.motor.speed - speed(link, world.bodies)
    cap = DT * joint.motor.max_torque
    change = clip(impulse.motor + skipped * _motor_inertia(link) * lag, -cap, cap) - impulse.motor
    change = select(change * impulse.angular < 0, change, 0.0)
    impulse.motor += change
    impulse.angular -= change


def solve_velocity(link: Link, bodies: Ref, row: Ref, relaxation: Number) -> Number:
    """Solve the joint once, and return by how much its impulse changed."""
    driven = _solve_motor(link, bodies, row, relaxation) if link.split else 0.0
    a, b, impulse = bodies[link.a].velocity, bodies[link.b].velocity, row.impulse
    slip_x = (b.x - b.spin * row.by) - (a.x - a.spin * row.ay)
    slip_y = (b.y + b.spin * row.bx) - (a.y + a.spin * row.ax)

    # With the pin holding, an impulse of -inertia * spin would stop the joint. Working with changes
    # of the impulse, not with its total, keeps the chain of dependent operations short.
    spin = b.spin - a.spin - row.coupling_x * slip_x - row.coupling_y * slip_y
    before = impulse.angular
    free = -before
    if not link.split:
        free = clip(row.drive - row.inertia * spin, -row.cap - before, row.cap - before)
    twist = clip(free, row.stops.lower - row.inertia * spin, row.stops.upper - row.inertia * spin)

    x = -(row.mass_xx * slip_x + row.mass_xy * slip_y) - row.coupling_x * twist
    y = -(row.mass_xy * slip_x + row.mass_yy * slip_y) - row.coupling_y * twist
    impulse.x += x
    impulse.y += y
    impulse.angular = before + twist
    _apply(link, bodies, row, x, y, twist)
    return abs(x) + abs(y) + abs(twist + driven)


def solve_position(link: Link, bodies: Ref, stops: Ref) -> tuple[Number, Number]:
    """Return how far the joint was past its limit's slop, and the square of the pin's gap."""
    a, b = bodies[link.a].pose, bodies[link.b].pose
    ia, ib = link.shape_a.inverse_inertia, link.shape_b.inverse_inertia
    turned = angle(link, bodies)
    under = maximum((link.lower - ANGULAR_SLOP) - turned + stops.lower, 0.0)
    over = maximum(turned - (link.upper + ANGULAR_SLOP) - stops.upper, 0.0)
    turn = minimum(under, MAX_CORRECTION) - minimum(over, MAX_CORRECTION)
    angle_a = a.angle - ia / (ia + ib) * turn
    angle_b = b.angle + ib / (ia + ib) * turn

    ax, ay = Frame.at(a.x, a.y, angle_a).turn(*link.pin_a)
    bx, by = Frame.at(b.x, b.y, angle_b).turn(*link.pin_b)
    gap_x = (a.x - b.x) + (ax - bx)
    gap_y = (a.y - b.y) + (ay - by)
    xx, xy, yy, factor = _pin_matrix(link, ax, ay, bx, by)
    x = (xx * gap_x + xy * gap_y) * factor
    y = (xy * gap_x + yy * gap_y) * factor
    a.x -= link.shape_a.inverse_mass * x
    a.y -= link.shape_a.inverse_mass * y
    b.x += link.shape_b.inverse_mass * x
    b.y += link.shape_b.inverse_mass * y
    a.angle = angle_a - ia * (ax * y - ay * x)
    b.angle = angle_b + ib * (bx * y - by * x)
    return under + over, gap_x * gap_x + gap_y * gap_y
