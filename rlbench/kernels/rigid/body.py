"""One body's motion, and the bounds that follow it."""

import functools
import math

from rlbench.kernels import staged
from rlbench.kernels.rigid.machine import Shape
from rlbench.kernels.rigid.polygon import Frame
from rlbench.kernels.rigid.state import SKIN, Ref
from rlbench.kernels.staged import Mask, Number, maximum, minimum, records, select

MAX_MOVE = 2.0  # in one step, as is the next
MAX_TURN = math.pi / 2
SLACK = 0.1  # of loose bounds, on every side
LOOKAHEAD = 2.0  # they also stretch ahead by this many of the last move


def push(shape: Shape, velocity: Ref, x: Number, y: Number, moment: Number) -> None:
    """Apply an impulse at the centre of mass, and an angular one."""
    velocity.x += shape.inverse_mass * x
    velocity.y += shape.inverse_mass * y
    velocity.spin += shape.inverse_inertia * moment


def origin(shape: Shape, body: Ref) -> tuple[Number, Number]:
    """Return what Box2D calls the body's position."""
    x, y = Frame.of(body).turn(*shape.centre)
    return body.pose.x - x, body.pose.y - y


def move(body: Ref, dt: Number) -> None:
    """Move a body on. One that would move or turn too far is slowed first."""
    velocity, pose = body.velocity, body.pose
    squared = dt * dt * (velocity.x * velocity.x + velocity.y * velocity.y)
    too_far = squared > MAX_MOVE**2
    with staged.when(too_far.any()):
        allowed = select(too_far, MAX_MOVE / staged.sqrt(squared), 1.0)
        velocity.x *= allowed
        velocity.y *= allowed
    fastest = MAX_TURN / dt
    velocity.spin = staged.clip(velocity.spin, -fastest, fastest)
    records.assign(body.start, pose)
    pose.x += dt * velocity.x
    pose.y += dt * velocity.y
    pose.angle += dt * velocity.spin


def redraw(shape: Shape, body: Ref) -> None:
    """Bring the rotation and the bounds up to date with the pose."""
    body.sin, body.cos = staged.sincos(body.pose.angle)
    frame = Frame.of(body)
    xs, ys = zip(*(frame.turn(face.x, face.y) for face in shape.polygon), strict=True)
    bounds = body.bounds
    bounds.left = frame.x + functools.reduce(minimum, xs) - SKIN / 2
    bounds.bottom = frame.y + functools.reduce(minimum, ys) - SKIN / 2
    bounds.right = frame.x + functools.reduce(maximum, xs) + SKIN / 2
    bounds.top = frame.y + functools.reduce(maximum, ys) + SKIN / 2


def follow(shape: Shape, body: Ref) -> tuple[Mask, Number]:
    """Redraw a body after a move.

    Return whether it left its loose bounds, which then move, and the lowest that it has been.
    """
    box, loose = body.bounds, body.loose_bounds
    left, bottom, right, top = box.left, box.bottom, box.right, box.top
    redraw(shape, body)
    left = minimum(left, box.left)
    bottom = minimum(bottom, box.bottom)
    right = maximum(right, box.right)
    top = maximum(top, box.top)
    out = (left < loose.left) | (bottom < loose.bottom) | (right > loose.right) | (top > loose.top)
    dx = LOOKAHEAD * (body.pose.x - body.start.x)
    dy = LOOKAHEAD * (body.pose.y - body.start.y)
    loose.left = select(out, left - SLACK + minimum(dx, 0.0), loose.left)
    loose.right = select(out, right + SLACK + maximum(dx, 0.0), loose.right)
    loose.bottom = select(out, bottom - SLACK + minimum(dy, 0.0), loose.bottom)
    loose.top = select(out, top + SLACK + maximum(dy, 0.0), loose.top)
    return out, bottom
