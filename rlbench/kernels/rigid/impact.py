"""Time of impact: a body whose move would take it into the terrain stops where it arrives.

It is pushed clear, has its contacts solved without its joints, and moves on for the rest of the
step. The next step closes the gap that this leaves at its joints. Impacts are too few to fill a
vector, so they are solved one at a time.
"""

from rlbench.kernels import records
from rlbench.kernels.records import Ref, routine, subroutine
from rlbench.kernels.rigid import contact
from rlbench.kernels.rigid.body import find_contacts, follow, move, note_touch, redraw
from rlbench.kernels.rigid.polygon import BODY_FACES, collide, gap_along, place, widest_gap
from rlbench.kernels.rigid.state import DT, HALF, LINEAR_SLOP, ONE, ZERO, single
from rlbench.kernels.trig import sincos32

TARGET, TOLERANCE = LINEAR_SLOP, single(0.25) * LINEAR_SLOP  # the gap at which a body arrives
ARRIVED = TARGET + TOLERANCE
END_OF_STEP = single(1 - 1e-6)
MAX_IMPACTS = 9  # with one piece in one step
MAX_SEARCHES = 20
PUSH_SHARE, PUSH_PASSES = single(0.75), 20
MAX_DEPTH = single(1.5) * LINEAR_SLOP  # the overlap of skins at which pushing ends


@routine
def _pose_at(body: Ref, time: float) -> tuple[float, float, float]:
    """Where the body is when a share `time` of its move is over."""
    start, end = body.start, body.pose
    x, y = start.x + time * (end.x - start.x), start.y + time * (end.y - start.y)
    return x, y, start.angle + time * (end.angle - start.angle)


@subroutine
def _draw_at(outline: Ref, shape: Ref, body: Ref, time: float) -> None:
    x, y, angle = _pose_at(body, time)
    sin, cos = sincos32(angle)
    place(outline, shape.polygon, x, y, sin, cos)


@subroutine
def time_of_impact(shape: Ref, body: Ref, ground: Ref, outline: Ref) -> float:
    """The share of its move after which the body arrives at a piece, or 1 if it does not.

    Nothing can touch until the widest gap has closed. So go to that time, and look again.
    """
    time, outline.count = ZERO, shape.polygon.count
    _draw_at(outline, shape, body, time)
    for _ in range(MAX_SEARCHES):
        gap, axis = widest_gap(ground, outline)
        body_gap, body_face = widest_gap(outline, ground)
        if body_gap > gap:
            gap, axis = body_gap, BODY_FACES + body_face
        if gap < ARRIVED:
            return time if gap > ZERO else ONE  # An overlap is left to the position passes.
        early, late, late_gap = time, ONE, gap_along(axis, ground, body.outline)
        if not late_gap <= TARGET - TOLERANCE:
            return ONE
        for attempt in range(MAX_SEARCHES):  # Bisection and the secant rule take turns.
            share = (TARGET - gap) / (late_gap - gap) if attempt & 1 else HALF
            time = early + share * (late - early)
            _draw_at(outline, shape, body, time)
            found = gap_along(axis, ground, outline)
            if abs(found - TARGET) < TOLERANCE:
                break
            if found > TARGET:
                early, gap = time, found
            else:
                late, late_gap = time, found
    return ONE


@routine
def _first_impact(shape: Ref, body: Ref, terrain: Ref, outline: Ref) -> tuple[float, int]:
    """Its time and its contact. Also notes the gap that each contact is left with."""
    soonest, chosen = ONE, 0
    for index in range(body.contact_count - 1, -1, -1):
        near = body.contacts[index]
        ground = terrain.pieces[near.piece].polygon
        near.end_gap = gap_along(near.axis, ground, body.outline)
        apart = near.gap > ARRIVED and near.end_gap > ARRIVED
        if not (apart or near.missed or near.impacts >= MAX_IMPACTS):
            time = time_of_impact(shape, body, ground, outline)
            if time < soonest:
                soonest, chosen = time, index
    return soonest, chosen


@routine
def _touch_all(body: Ref, arrived: Ref, terrain: Ref, first: int) -> bool:
    """Give `arrived` its points, beginning with the contact that it hit. False if that has none."""
    arrived.point_count = 0
    for turn in range(body.contact_count + 1):
        index = body.contact_count - turn if turn else first
        if turn and index == first:
            continue
        near = body.contacts[index]
        note_touch(body, near, collide(arrived, terrain.pieces[near.piece].polygon, near))
        near.missed = not (turn or near.touching)
        if near.missed:
            return False
    return True


@routine
def _rebound(shape: Ref, arrived: Ref, effort: Ref) -> None:
    """Push the body clear of its points, and take away its speed into them."""
    for _ in range(PUSH_PASSES):
        depth = ZERO
        for index in range(arrived.point_count):
            touch = arrived.points[index].touch
            depth = max(depth, contact.solve_position(shape, arrived.pose, touch, PUSH_SHARE))
        if depth <= MAX_DEPTH:
            break
    redraw(shape, arrived)
    for index in range(arrived.point_count):
        contact.prepare(shape, arrived, arrived.points[index])
        records.clear(arrived.points[index].impulse)
    for _ in range(effort.velocity_passes):
        change = ZERO
        for index in range(arrived.point_count):
            change += contact.solve_velocity(shape, arrived.velocity, arrived.points[index])
        if change <= effort.velocity_tolerance:
            break


@routine
def finish_move(shape: Ref, body: Ref, terrain: Ref, effort: Ref, arrived: Ref) -> None:
    """Cut the body's move short at each impact. `arrived` is a spare body."""
    remaining = ONE
    while True:
        time, index = _first_impact(shape, body, terrain, arrived.outline)
        if ONE - remaining * (ONE - time) > END_OF_STEP:
            return
        body.contacts[index].impacts += 1
        arrived.pose.x, arrived.pose.y, arrived.pose.angle = _pose_at(body, time)
        redraw(shape, arrived)
        if _touch_all(body, arrived, terrain, index):
            records.copy(arrived.velocity, body.velocity)
            _rebound(shape, arrived, effort)
            records.copy(body.pose, arrived.pose)
            records.copy(body.velocity, arrived.velocity)
            records.copy(body.bounds, arrived.bounds)
            remaining *= ONE - time
            move(body, remaining * DT)
            if follow(shape, body):
                find_contacts(body, terrain)
