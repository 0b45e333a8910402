"""Convex polygons: placing one, the gap between two, and the points at which they touch."""

from typing import Any

from rlbench.kernels.records import Ref, routine, subroutine
from rlbench.kernels.rigid.state import FAR, MAX_CORNERS, MAX_POINTS, ONE, SKIN, ZERO, single

# An axis is a face of the terrain's piece or, counted on from here, a face of the body.
BODY_FACES = MAX_CORNERS
# The terrain's face is preferred by this factor and margin, so that the choice does not flicker.
PREFERENCE, PREFERENCE_MARGIN = single(0.98), single(0.001)


@routine
def corners(polygon: Ref) -> range:
    # Knowing that the loop is short keeps the compiler from vectorising it.
    return range(min(polygon.count, MAX_CORNERS))


@routine
def place(outline: Ref, polygon: Ref, x: Any, y: Any, sin: Any, cos: Any) -> None:
    """For one outline or a pack, which already has the polygon's `count`."""
    for index in corners(polygon):
        own, placed = polygon.corners[index], outline.corners[index]
        px, py, nx, ny = own.x, own.y, own.nx, own.ny
        placed.x, placed.y = x + (cos * px - sin * py), y + (sin * px + cos * py)
        placed.nx, placed.ny = cos * nx - sin * ny, sin * nx + cos * ny


@routine
def height_over(face: Ref, polygon: Ref) -> float:
    """Of the polygon's lowest corner over a face's line."""
    lowest = FAR
    for index in corners(polygon):
        corner = polygon.corners[index]
        height = face.nx * (corner.x - face.x) + face.ny * (corner.y - face.y)
        lowest = height if height < lowest else lowest
    return lowest


@routine
def gap_along(axis: int, ground: Ref, outline: Ref) -> float:
    if axis < BODY_FACES:
        return height_over(ground.corners[axis], outline)
    return height_over(outline.corners[axis - BODY_FACES], ground)


@routine
def widest_gap(polygon: Ref, other: Ref) -> tuple[float, int]:
    """The face of `polygon` that `other` is furthest from, and how far. Overlap is negative."""
    widest, chosen = -FAR, 0
    for face in corners(polygon):
        gap = height_over(polygon.corners[face], other)
        if gap > widest:
            widest, chosen = gap, face
    return widest, chosen


@routine
def _most_opposed(polygon: Ref, face: Ref) -> int:
    lowest, chosen = FAR, 0
    for index in corners(polygon):
        facing = polygon.corners[index].nx * face.nx + polygon.corners[index].ny * face.ny
        if facing < lowest:
            lowest, chosen = facing, index
    return chosen


@routine
def _next(polygon: Ref, index: int) -> Ref:
    return polygon.corners[index + 1 if index + 1 < polygon.count else 0]


@subroutine
def collide(body: Ref, ground: Ref, contact: Ref) -> bool:
    """Whether the body touches a piece. Gives it up to two points, and notes the widest gap."""
    ground_gap, ground_face = widest_gap(ground, body.outline)
    contact.gap, contact.axis = ground_gap, ground_face
    if ground_gap > SKIN:
        return False
    body_gap, body_face = widest_gap(body.outline, ground)
    if body_gap > ground_gap:
        contact.gap, contact.axis = body_gap, BODY_FACES + body_face
    if body_gap > SKIN:
        return False

    overhang = SKIN if ground.count > 2 else ZERO  # Box2D's skin overhangs a box, but not an edge.
    if body_gap > PREFERENCE * ground_gap + PREFERENCE_MARGIN:
        return _clip(body, contact.piece, body.outline, body_face, ground, overhang, True)
    return _clip(body, contact.piece, ground, ground_face, body.outline, overhang, False)


@routine
def _clip(
    body: Ref, piece: int, owner: Ref, index: int, other: Ref, overhang: float, on_body: bool
) -> bool:
    """Cut the other's most opposed face to a face's length. Each end within the skin is a point."""
    face, face_end = owner.corners[index], _next(owner, index)
    opposed = _most_opposed(other, face) if other.count > 2 else 1  # An edge goes left to right.
    a, b = other.corners[opposed], _next(other, opposed)

    length = face.nx * (face_end.y - face.y) - face.ny * (face_end.x - face.x)
    along_a = face.nx * (a.y - face.y) - face.ny * (a.x - face.x)
    along_b = face.nx * (b.y - face.y) - face.ny * (b.x - face.x)
    low, high, touching = -overhang, length + overhang, False
    if (along_a < low and along_b < low) or (along_a > high and along_b > high):
        return False
    # The position passes depend on the points' order, and Box2D puts an end that was cut last.
    swapped = along_a > high or (along_a < low and along_b <= high)
    for turn in range(2):
        end = turn ^ swapped
        along, share = (along_b, ONE) if end else (along_a, ZERO)
        if along < low or along > high:
            share = ((low if along < low else high) - along_a) / (along_b - along_a)
        x, y = a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
        if face.nx * (x - face.x) + face.ny * (y - face.y) <= SKIN:
            touching = True
            corner = opposed + end if opposed + end < other.count else 0
            feature = piece * 256 + on_body * 64 + index * 8 + corner
            _add_point(body, feature, face, x, y, on_body)
    return touching


@routine
def _add_point(body: Ref, feature: int, face: Ref, x: float, y: float, on_body: bool) -> None:
    """Store the corner (x, y) and the face, each in its owner's frame."""
    if body.point_count == MAX_POINTS:
        return
    point = body.points[body.point_count]
    body.point_count += 1
    point.feature, touch, cos, sin = feature, point.touch, body.cos, body.sin
    touch.body_face, touch.skin = on_body, SKIN
    if on_body:
        touch.ground_x, touch.ground_y = x, y
        touch.nx, touch.ny = -cos * face.nx - sin * face.ny, sin * face.nx - cos * face.ny
        x, y = face.x, face.y
    else:
        touch.ground_x, touch.ground_y, touch.nx, touch.ny = face.x, face.y, face.nx, face.ny
    x, y = x - body.pose.x, y - body.pose.y
    touch.body_x, touch.body_y = cos * x + sin * y, cos * y - sin * x
