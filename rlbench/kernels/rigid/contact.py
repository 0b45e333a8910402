"""A point of a body against the terrain: it does not sink, does not bounce, and has friction.

The tangent is the normal turned clockwise. A point that is all zeros changes nothing.
"""

from typing import NamedTuple

from rlbench.kernels.records import record
from rlbench.kernels.rigid.body import push
from rlbench.kernels.rigid.machine import Shape
from rlbench.kernels.rigid.polygon import Frame
from rlbench.kernels.rigid.state import CONTACT_IMPULSE, LINEAR_SLOP, MAX_POINTS, Ref
from rlbench.kernels.staged import Number, maximum, minimum, select

MAX_CORRECTION = 0.2  # in one position pass

# What the velocity passes need of a point. Only the impulse changes during them.
ROW = record("nx ny normal_arm tangent_arm normal_mass tangent_mass", impulse=CONTACT_IMPULSE)
ROWS = record("count", rows=(ROW, MAX_POINTS))


class Place(NamedTuple):
    """Where a point is, in the world's axes."""

    nx: Number
    ny: Number
    x: Number  # the arm from the centre of mass to the corner
    y: Number
    gap: Number


def _locate(frame: Frame, touch: Ref) -> Place:
    x, y = frame.turn(touch.body_x, touch.body_y)
    dx = (frame.x - touch.ground_x) + x
    dy = (frame.y - touch.ground_y) + y
    # A face of the body turns with it, and the corner against that face stays where it is.
    turns = touch.body_face > 0
    turned_x, turned_y = frame.turn(touch.nx, touch.ny)
    nx = select(turns, turned_x, touch.nx)
    ny = select(turns, turned_y, touch.ny)
    arm_x = select(turns, touch.ground_x - frame.x, x)
    arm_y = select(turns, touch.ground_y - frame.y, y)
    return Place(nx, ny, arm_x, arm_y, nx * dx + ny * dy)


def prepare(shape: Shape, frame: Frame, touch: Ref, row: Ref) -> None:
    """Fill in a point's row, but for its impulse."""
    nx, ny, x, y, gap = _locate(frame, touch)
    normal_arm = x * ny - y * nx
    # Friction acts midway between the corner and the face.
    tangent_arm = -(x * nx + y * ny) - (touch.body_face - 0.5) * gap
    row.nx = nx
    row.ny = ny
    row.normal_arm = normal_arm
    row.tangent_arm = tangent_arm
    row.normal_mass = 1 / (shape.inverse_mass + shape.inverse_inertia * normal_arm**2)
    row.tangent_mass = 1 / (shape.inverse_mass + shape.inverse_inertia * tangent_arm**2)


def relax(row: Ref, factor: Number) -> None:
    """Stretch every later change of the impulses."""
    row.normal_mass *= factor
    row.tangent_mass *= factor


def warm_start(shape: Shape, velocity: Ref, row: Ref) -> None:
    """Apply the impulse with which the passes begin."""
    normal, tangent = row.impulse.normal, row.impulse.tangent
    x = normal * row.nx + tangent * row.ny
    y = normal * row.ny - tangent * row.nx
    push(shape, velocity, x, y, normal * row.normal_arm + tangent * row.tangent_arm)


def solve_velocity(shape: Shape, velocity: Ref, row: Ref) -> Number:
    """Solve for friction and then for support. Return by how much the impulse changed.

    The bounds come first in `minimum` and `maximum`, so that no NaN can stay in an unused point.
    """
    impulse, inertia = row.impulse, shape.inverse_inertia
    vx, vy, spin, nx, ny = velocity.x, velocity.y, velocity.spin, row.nx, row.ny
    old_normal, old_tangent = impulse.normal, impulse.tangent

    grip = shape.friction * old_normal
    sliding = vx * ny - vy * nx + spin * row.tangent_arm
    drag = minimum(grip - old_tangent, maximum(-grip - old_tangent, -row.tangent_mass * sliding))
    spin += (inertia * row.tangent_arm) * drag

    # Friction changes the speed along the normal only through the spin.
    rising = vx * nx + vy * ny + spin * row.normal_arm
    lift = maximum(-old_normal, -row.normal_mass * rising)
    velocity.spin = spin + (inertia * row.normal_arm) * lift
    velocity.x = vx + shape.inverse_mass * (ny * drag + nx * lift)
    velocity.y = vy + shape.inverse_mass * (ny * lift - nx * drag)
    impulse.normal = old_normal + lift
    impulse.tangent = old_tangent + drag
    return abs(drag) + abs(lift)


def solve_position(shape: Shape, pose: Ref, touch: Ref, share: Number) -> Number:
    """Undo a share of the overlap beyond the slop. Return how deep the skins overlapped."""
    nx, ny, x, y, gap = _locate(Frame.at(pose.x, pose.y, pose.angle), touch)
    depth = touch.skin - gap
    arm = x * ny - y * nx
    correction = minimum(MAX_CORRECTION, maximum(0.0, share * (depth - LINEAR_SLOP)))
    impulse = correction / (shape.inverse_mass + (shape.inverse_inertia * arm) * arm)
    pose.x += (shape.inverse_mass * nx) * impulse
    pose.y += (shape.inverse_mass * ny) * impulse
    pose.angle += (shape.inverse_inertia * arm) * impulse
    return depth
