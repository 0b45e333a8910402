"""One body: its motion, and its list of the terrain's pieces that are near it.

The list grows and shrinks as Box2D's does, because its order decides `grounded` whenever one touch
begins and another ends in the same step. The functions up to `follow` take one body or a pack.
"""

import math
from typing import Any

from rlbench.kernels import records, simd
from rlbench.kernels.records import Ref, routine, subroutine
from rlbench.kernels.rigid.polygon import collide, corners, place
from rlbench.kernels.rigid.state import HALF, MAX_CONTACTS, MAX_POINTS, ONE, SKIN, ZERO, single
from rlbench.kernels.rigid.terrain import column_at
from rlbench.kernels.trig import sincos32

MAX_MOVE, MAX_TURN = single(2.0), single(math.pi / 2)  # in one step
SLACK = single(0.1)  # of loose bounds, on every side
LOOKAHEAD = single(2.0)  # they also stretch ahead by this many of the last move
NEAR = SLACK + HALF * SKIN  # the terrain's pieces have loose bounds too


@routine
def push(shape: Ref, body: Ref, x: Any, y: Any, moment: Any) -> None:
    """Apply an impulse at the centre of mass, and an angular one."""
    body.velocity.x += shape.inverse_mass * x
    body.velocity.y += shape.inverse_mass * y
    body.velocity.spin += shape.inverse_inertia * moment


@routine
def origin(shape: Ref, body: Ref) -> tuple[Any, Any]:
    """What Box2D calls the body's position."""
    x = body.pose.x - (body.cos * shape.centre_x - body.sin * shape.centre_y)
    return x, body.pose.y - (body.sin * shape.centre_x + body.cos * shape.centre_y)


@routine
def move(body: Ref, dt: float) -> None:
    """A body that would move or turn too far is slowed first."""
    velocity, pose = body.velocity, body.pose
    distance = dt * math.sqrt(velocity.x * velocity.x + velocity.y * velocity.y)
    allowed = min(ONE, MAX_MOVE / distance)
    velocity.x, velocity.y = allowed * velocity.x, allowed * velocity.y
    velocity.spin = min(max(velocity.spin, -MAX_TURN / dt), MAX_TURN / dt)
    body.start.x, body.start.y, body.start.angle = pose.x, pose.y, pose.angle
    pose.x += dt * velocity.x
    pose.y += dt * velocity.y
    pose.angle += dt * velocity.spin


@subroutine
def redraw(shape: Ref, body: Ref) -> None:
    """Bring the rotation, the outline and its bounds up to date with the pose."""
    body.sin, body.cos = sincos32(body.pose.angle)
    place(body.outline, shape.polygon, body.pose.x, body.pose.y, body.sin, body.cos)
    left = right = body.pose.x
    bottom = top = body.pose.y
    for index in corners(shape.polygon):
        x, y = body.outline.corners[index].x, body.outline.corners[index].y
        left, bottom, right, top = min(left, x), min(bottom, y), max(right, x), max(top, y)
    box, skin = body.bounds, HALF * SKIN
    box.left, box.bottom, box.right, box.top = left - skin, bottom - skin, right + skin, top + skin


@routine
def follow(shape: Ref, body: Ref) -> Any:
    """Redraw the body after a move. Returns whether it left its loose bounds, which then move."""
    box, loose = body.bounds, body.loose_bounds
    left, bottom, right, top = box.left, box.bottom, box.right, box.top
    redraw(shape, body)
    left, bottom = min(left, box.left), min(bottom, box.bottom)
    right, top = max(right, box.right), max(top, box.top)
    out = (left < loose.left) | (bottom < loose.bottom) | (right > loose.right) | (top > loose.top)
    dx, dy = LOOKAHEAD * (body.pose.x - body.start.x), LOOKAHEAD * (body.pose.y - body.start.y)
    loose.left = simd.select(out, left - SLACK + min(dx, ZERO), loose.left)
    loose.right = simd.select(out, right + SLACK + max(dx, ZERO), loose.right)
    loose.bottom = simd.select(out, bottom - SLACK + min(dy, ZERO), loose.bottom)
    loose.top = simd.select(out, top + SLACK + max(dy, ZERO), loose.top)
    return out


@subroutine
def find_contacts(body: Ref, terrain: Ref) -> None:
    """Add a contact for each piece that the body's loose bounds have come near."""
    loose = body.loose_bounds
    column = column_at(terrain, loose.left - NEAR)
    for first, end in ((column.box, terrain.box_count), (column.edge, terrain.count)):
        for index in range(first, end):
            bounds = terrain.pieces[index].bounds
            if not bounds.left - NEAR <= loose.right:
                break
            if _is_near(loose, bounds):
                _add_contact(body, index)


@routine
def _is_near(loose: Ref, piece: Ref) -> bool:
    across = (piece.left - NEAR <= loose.right) & (loose.left <= piece.right + NEAR)
    return bool(across & (piece.bottom - NEAR <= loose.top) & (loose.bottom <= piece.top + NEAR))


@routine
def _add_contact(body: Ref, piece: int) -> None:
    for index in range(body.contact_count):
        if body.contacts[index].piece == piece:
            return
    if body.contact_count < MAX_CONTACTS:
        contact = body.contacts[body.contact_count]
        records.clear(contact)
        contact.piece, contact.gap = piece, ONE  # Any wide gap will do: it was not even near.
        body.contact_count += 1


@routine
def note_touch(body: Ref, contact: Ref, touching: bool) -> None:
    if touching != contact.touching:
        contact.touching = body.grounded = touching
        body.struck |= touching


@routine
def find_points(body: Ref, terrain: Ref, before: Ref) -> None:
    """Renew the points of touch. One that lasts keeps its impulse. `before` is a spare body."""
    known = body.point_count
    for index in range(known):
        before.points[index].feature = body.points[index].feature
        records.copy(before.points[index].impulse, body.points[index].impulse)
    body.point_count = 0
    for index in range(body.contact_count - 1, -1, -1):
        contact = body.contacts[index]
        piece = terrain.pieces[contact.piece]
        contact.gap, contact.impacts, contact.missed = contact.end_gap, 0, False
        note_touch(body, contact, contact.gap <= SKIN and collide(body, piece.polygon, contact))
        if not _is_near(body.loose_bounds, piece.bounds):
            body.contact_count -= 1
            for later in range(index, body.contact_count):
                records.copy(body.contacts[later], body.contacts[later + 1])
    for index in range(body.point_count, known):
        records.clear(body.points[index])
    for index in range(body.point_count):
        point = body.points[index]
        records.clear(point.impulse)
        for old in range(known):
            if before.points[old].feature == point.feature:
                records.copy(point.impulse, before.points[old].impulse)


@routine
def points_in_use(bodies: Ref) -> range:
    """By any body of a pack. The others' are all zeros."""
    count = 0
    while count < MAX_POINTS and simd.bits(bodies.point_count > count):
        count += 1
    return range(count)
