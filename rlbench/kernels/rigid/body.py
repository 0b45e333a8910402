"""One body: its motion, and its list of the terrain's pieces that are near it.

The list grows and shrinks as Box2D's does, because its order decides `grounded` whenever one touch
begins and another ends in the same step.
"""

import math

import numpy as np

from rlbench.kernels import records
from rlbench.kernels.records import Ref, routine
from rlbench.kernels.rigid.polygon import collide, place
from rlbench.kernels.rigid.state import FAR, HALF, MAX_CONTACTS, ONE, SKIN, ZERO
from rlbench.kernels.rigid.terrain import column_at
from rlbench.kernels.trig import sincos32

MAX_MOVE, MAX_TURN = np.float32(2.0), np.float32(math.pi / 2)  # in one step
SLACK = np.float32(0.1)  # of loose bounds, on every side
LOOKAHEAD = np.float32(2.0)  # they also stretch ahead by this many of the last move
NEAR = SLACK + HALF * SKIN  # the terrain's pieces have loose bounds too
ALOFT = np.float32(0.3)  # a body this far above all ground around it needs no outline


@routine
def push(shape: Ref, body: Ref, x: float, y: float, moment: float) -> None:
    """Apply an impulse at the centre of mass, and an angular one."""
    body.velocity.x += shape.inverse_mass * x
    body.velocity.y += shape.inverse_mass * y
    body.velocity.spin += shape.inverse_inertia * moment


@routine
def origin(shape: Ref, body: Ref) -> tuple[float, float]:
    """What Box2D calls the body's position."""
    x = body.pose.x - (body.cos * shape.centre_x - body.sin * shape.centre_y)
    return x, body.pose.y - (body.sin * shape.centre_x + body.cos * shape.centre_y)


@routine
def move(body: Ref, dt: float) -> None:
    velocity = body.velocity
    x, y, turn = dt * velocity.x, dt * velocity.y, abs(dt * velocity.spin)
    if x * x + y * y > MAX_MOVE * MAX_MOVE:
        ratio = MAX_MOVE / math.sqrt(x * x + y * y)
        velocity.x, velocity.y = velocity.x * ratio, velocity.y * ratio
    if turn > MAX_TURN:
        velocity.spin *= MAX_TURN / turn
    records.copy(body.start, body.pose)
    body.pose.x += dt * velocity.x
    body.pose.y += dt * velocity.y
    body.pose.angle += dt * velocity.spin


@routine
def redraw(shape: Ref, body: Ref) -> None:
    """Bring the rotation, the outline and its bounds up to date with the pose."""
    body.sin, body.cos = sincos32(body.pose.angle)
    place(body.outline, shape.polygon, body.pose.x, body.pose.y, body.sin, body.cos)
    left, bottom, right, top = FAR, FAR, -FAR, -FAR
    for index in range(shape.polygon.count):
        x, y = body.outline.corners[index].x, body.outline.corners[index].y
        left, right = x if x < left else left, x if x > right else right
        bottom, top = y if y < bottom else bottom, y if y > top else top
    box, skin = body.bounds, HALF * SKIN
    box.left, box.bottom, box.right, box.top = left - skin, bottom - skin, right + skin, top + skin


@routine
def is_aloft(shape: Ref, body: Ref, terrain: Ref) -> bool:
    if body.contact_count:
        return False
    return bool(body.pose.y - shape.reach - ALOFT > column_at(terrain, body.pose.x).ceiling)


@routine
def follow(shape: Ref, body: Ref, terrain: Ref) -> None:
    """After a move: redraw the body, and add a contact for each piece that it has come near."""
    box, loose = body.bounds, body.loose_bounds
    left, bottom, right, top = box.left, box.bottom, box.right, box.top
    dx, dy = body.pose.x - body.start.x, body.pose.y - body.start.y
    redraw(shape, body)
    if left == right:  # It was aloft, and had no bounds.
        left, bottom, right, top = box.left - dx, box.bottom - dy, box.right - dx, box.top - dy
    left, bottom = min(left, box.left), min(bottom, box.bottom)
    right, top = max(right, box.right), max(top, box.top)
    if loose.left <= left and loose.bottom <= bottom and right <= loose.right and top <= loose.top:
        return
    loose.left = left - SLACK + LOOKAHEAD * min(dx, ZERO)
    loose.right = right + SLACK + LOOKAHEAD * max(dx, ZERO)
    loose.bottom = bottom - SLACK + LOOKAHEAD * min(dy, ZERO)
    loose.top = top + SLACK + LOOKAHEAD * max(dy, ZERO)
    for index in range(column_at(terrain, loose.left - NEAR).first, terrain.count):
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
    for index in range(body.point_count):
        point = body.points[index]
        records.clear(point.impulse)
        for old in range(known):
            if before.points[old].feature == point.feature:
                records.copy(point.impulse, before.points[old].impulse)
