"""A point of a body against the terrain: it does not sink, does not bounce, and has friction.

The tangent is the normal turned clockwise. Each function takes one body or a pack, in
which a point that is all zeros changes nothing.
"""

from typing import Any

from rlbench.kernels.records import Ref, routine
from rlbench.kernels.rigid.body import push
from rlbench.kernels.rigid.state import HALF, LINEAR_SLOP, ONE, ZERO, single
from rlbench.kernels.trig import sincos32

MAX_CORRECTION = single(0.2)  # in one position pass


@routine
def _locate(pose: Ref, sin: Any, cos: Any, touch: Ref) -> tuple[Any, Any, Any, Any, Any]:
    """The normal, the arm from the centre of mass to the corner, and the corner's gap."""
    x, y = cos * touch.body_x - sin * touch.body_y, sin * touch.body_x + cos * touch.body_y
    dx, dy = (pose.x - touch.ground_x) + x, (pose.y - touch.ground_y) + y
    # A face of the body turns with it, and the corner against that face stays where it is.
    turns = touch.body_face
    sin, cos = turns * sin, turns * cos + (ONE - turns)
    nx, ny = cos * touch.nx - sin * touch.ny, sin * touch.nx + cos * touch.ny
    return nx, ny, x - turns * dx, y - turns * dy, nx * dx + ny * dy


@routine
def prepare(shape: Ref, body: Ref, point: Ref) -> None:
    nx, ny, x, y, gap = _locate(body.pose, body.sin, body.cos, point.touch)
    row = point.row
    row.nx, row.ny, row.normal_arm = nx, ny, x * ny - y * nx
    # Friction acts midway between the corner and the face.
    row.tangent_arm = -(x * nx + y * ny) - (point.touch.body_face - HALF) * gap
    mass, inertia = shape.inverse_mass, shape.inverse_inertia
    row.normal_mass = ONE / (mass + inertia * row.normal_arm * row.normal_arm)
    row.tangent_mass = ONE / (mass + inertia * row.tangent_arm * row.tangent_arm)


@routine
def relax(row: Ref, factor: float) -> None:
    """Stretch every later change of the impulses."""
    row.normal_mass, row.tangent_mass = factor * row.normal_mass, factor * row.tangent_mass


@routine
def warm_start(shape: Ref, body: Ref, point: Ref) -> None:
    row, normal, tangent = point.row, point.impulse.normal, point.impulse.tangent
    x, y = normal * row.nx + tangent * row.ny, normal * row.ny - tangent * row.nx
    push(shape, body, x, y, normal * row.normal_arm + tangent * row.tangent_arm)


@routine
def solve_velocity(shape: Ref, velocity: Ref, point: Ref) -> Any:
    """Returns by how much the impulse changed.

    The bounds come first in `min` and `max`, so that a lane's NaN cannot stay in an unused point.
    """
    row, impulse, mass, inertia = (
        point.row,
        point.impulse,
        shape.inverse_mass,
        shape.inverse_inertia,
    )
    vx, vy, spin, nx, ny = velocity.x, velocity.y, velocity.spin, row.nx, row.ny

    grip, sliding = shape.friction * impulse.normal, vx * ny - vy * nx + spin * row.tangent_arm
    tangent = min(grip, max(-grip, impulse.tangent - row.tangent_mass * sliding))
    drag = tangent - impulse.tangent
    spin += inertia * row.tangent_arm * drag

    # Friction changes the speed along the normal only through the spin.
    rising = vx * nx + vy * ny + spin * row.normal_arm
    normal = max(ZERO, impulse.normal - row.normal_mass * rising)
    lift = normal - impulse.normal
    velocity.spin = spin + inertia * row.normal_arm * lift
    velocity.x, velocity.y = (
        vx + mass * (ny * drag + nx * lift),
        vy + mass * (ny * lift - nx * drag),
    )
    impulse.normal, impulse.tangent = normal, tangent
    return abs(drag) + abs(lift)


@routine
def solve_position(shape: Ref, pose: Ref, touch: Ref, share: float) -> Any:
    """Undo a share of the overlap beyond the slop. Returns how deep the skins overlapped."""
    sin, cos = sincos32(pose.angle)
    nx, ny, x, y, gap = _locate(pose, sin, cos, touch)
    depth, arm = touch.skin - gap, x * ny - y * nx
    correction = min(MAX_CORRECTION, max(ZERO, share * (depth - LINEAR_SLOP)))
    impulse = correction / (shape.inverse_mass + shape.inverse_inertia * arm * arm)
    pose.x += shape.inverse_mass * nx * impulse
    pose.y += shape.inverse_mass * ny * impulse
    pose.angle += shape.inverse_inertia * arm * impulse
    return depth
