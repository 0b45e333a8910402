"""A body's convex polygon against a piece of terrain: their gaps, and the points where they touch.

All is worked out in the body's frame, in which its corners and normals are constants.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from rlbench.kernels import staged
from rlbench.kernels.rigid.state import FAR, SKIN, Ref
from rlbench.kernels.staged import Mask, Number, select

# The terrain's face is preferred by this factor and margin, so that the choice does not flicker.
PREFERENCE = 0.98
PREFERENCE_MARGIN = 0.001


class Frame(NamedTuple):
    """Where a body is."""

    x: Number
    y: Number
    sin: Number
    cos: Number

    @classmethod
    def at(cls, x: Number, y: Number, angle: Number) -> Self:
        """Return the frame of a pose."""
        return cls(x, y, *staged.sincos(angle))

    @classmethod
    def of(cls, body: Ref) -> Self:
        """Return a body's frame, as it was last drawn."""
        return cls(body.pose.x, body.pose.y, body.sin, body.cos)

    def turn(self, x: Number, y: Number) -> tuple[Number, Number]:
        """Return a direction of the body's, in the world's axes."""
        return self.cos * x - self.sin * y, self.sin * x + self.cos * y

    def turn_back(self, x: Number, y: Number) -> tuple[Number, Number]:
        """Return a direction of the world's, in the body's axes."""
        return self.cos * x + self.sin * y, self.cos * y - self.sin * x


class Face(NamedTuple):
    """A side of a polygon, which goes anticlockwise from (x, y) to its end."""

    x: Number
    y: Number
    end_x: Number
    end_y: Number
    nx: Number  # the outward normal
    ny: Number
    number: Number
    end_number: Number  # of the corner at its end, which is that of the next face


Polygon = tuple[Face, ...]


def polygon_of(corners: Sequence[Sequence[float]]) -> Polygon:
    """Return the polygon with these corners, which go anticlockwise."""
    faces = []
    for number, (x, y) in enumerate(corners):
        following = (number + 1) % len(corners)
        end_x, end_y = corners[following]
        length = math.hypot(end_x - x, end_y - y)
        normal = (end_y - y) / length, (x - end_x) / length
        faces.append(Face(x, y, end_x, end_y, *normal, number, following))
    return tuple(faces)


class Outline(NamedTuple):
    """A piece of terrain in a body's frame. Its first face is its top."""

    faces: Polygon
    corners: Sequence[tuple[Number, Number]]
    is_box: Mask | bool

    @classmethod
    def of(cls, piece: Ref, frame: Frame, boxes: bool) -> Self:
        """If the terrain has `boxes`, an edge is a box with no depth and no sides."""
        left = frame.turn_back(piece.left_x - frame.x, piece.left_y - frame.y)
        right = frame.turn_back(piece.right_x - frame.x, piece.right_y - frame.y)
        nx, ny = frame.turn_back(piece.nx, piece.ny)
        top = Face(*right, *left, nx, ny, 0, 1)
        if not boxes:
            return cls((top, Face(*left, *right, -nx, -ny, 1, 0)), (right, left), False)
        depth = piece.depth
        low_left, low_right = ((x - depth * nx, y - depth * ny) for x, y in (left, right))
        faces = (
            top,
            Face(*left, *low_left, -ny, nx, 1, 2),
            Face(*low_left, *low_right, -nx, -ny, 2, 3),
            Face(*low_right, *right, ny, -nx, 3, 0),
        )
        return cls(faces, (right, left, low_left, low_right), depth > 0)


def _height_over(face: Face, corners: Sequence[tuple[Number, Number]]) -> Number:
    """Return the height of the lowest corner over a face's line."""
    lowest = functools.reduce(staged.minimum, (face.nx * x + face.ny * y for x, y in corners))
    return lowest - (face.nx * face.x + face.ny * face.y)


def gaps(polygon: Polygon, outline: Outline) -> list[Number]:
    """Return the gap along each axis: the piece's faces, then the body's. Overlap is negative."""
    corners = [(face.x, face.y) for face in polygon]
    over_piece = [_height_over(face, corners) for face in outline.faces]
    if isinstance(outline.is_box, Mask):
        over_piece[1::2] = [select(outline.is_box, gap, -FAR) for gap in over_piece[1::2]]
    return over_piece + [_height_over(face, outline.corners) for face in polygon]


def widest(all_gaps: Sequence[Number]) -> tuple[Number, Number]:
    """Return the widest gap, and its axis."""
    gap, (axis,) = _best(all_gaps, [(axis,) for axis in range(len(all_gaps))])
    return gap, axis


def along(axis: Number, all_gaps: Sequence[Number]) -> Number:
    """Return the gap along each lane's own axis."""
    gap = all_gaps[0]
    for number in range(1, len(all_gaps)):
        gap = select(axis >= number, all_gaps[number], gap)
    return gap


def _best(
    scores: Sequence[Number], options: Sequence[Sequence[Number]]
) -> tuple[Number, Sequence[Number]]:
    """Return the highest score, and the first option that has it."""
    best = scores[0]
    chosen = options[0]
    for score, option in zip(scores[1:], options[1:], strict=True):
        chosen = _either(score > best, option, chosen)
        best = staged.maximum(best, score)
    return best, chosen


def _either(mask: Mask | bool, chosen: Sequence[Number], other: Sequence[Number]) -> list[Number]:
    return [select(mask, first, second) for first, second in zip(chosen, other, strict=True)]


def _most_opposed(polygon: Polygon, face: Face) -> Sequence[Number]:
    return _best([-own.nx * face.nx - own.ny * face.ny for own in polygon], polygon)[1]


class End(NamedTuple):
    """A point at which a body may touch a piece, in the body's frame."""

    touches: Mask
    x: Number
    y: Number
    corner: Number


class Manifold(NamedTuple):
    """A face of a body or of a piece, and two points of the other that may lie against it."""

    face: Face
    on_body: Mask  # whether the face is the body's
    ends: Sequence[End]


def collide(polygon: Polygon, outline: Outline) -> Manifold:
    """Return where a body touches a piece whose widest gap is within the skin."""
    all_gaps = gaps(polygon, outline)
    count = len(outline.faces)
    piece_gap, piece_face = _best(all_gaps[:count], outline.faces)
    body_gap, body_face = _best(all_gaps[count:], polygon)
    on_body = body_gap > PREFERENCE * piece_gap + PREFERENCE_MARGIN
    face = Face(*_either(on_body, body_face, piece_face))

    of_piece: Sequence[Number] = outline.faces[count // 2]  # An edge goes from left to right.
    if isinstance(outline.is_box, Mask):
        of_piece = _either(outline.is_box, _most_opposed(outline.faces, face), of_piece)
    opposed = Face(*_either(on_body, of_piece, _most_opposed(polygon, face)))
    overhang = select(outline.is_box, SKIN, 0.0)  # Box2D's skin overhangs a box, but not an edge.
    return Manifold(face, on_body, _clip(opposed, face, overhang))


def _clip(opposed: Face, face: Face, overhang: Number) -> list[End]:
    """Cut one face to the length of another. Each end that is within the skin touches."""

    def distance_along(x: Number, y: Number) -> Number:
        return face.nx * (y - face.y) - face.ny * (x - face.x)

    low = -overhang
    high = distance_along(face.end_x, face.end_y) + overhang
    first = distance_along(opposed.x, opposed.y)
    last = distance_along(opposed.end_x, opposed.end_y)
    overlaps = (staged.maximum(first, last) >= low) & (staged.minimum(first, last) <= high)
    per_length = 1 / (last - first)

    def share_at(distance: Number, uncut: float) -> Number:
        kept = staged.clip(distance, low, high)
        return select(abs(kept - distance) > 0, (kept - first) * per_length, uncut)

    ends = [(share_at(first, 0), opposed.number), (share_at(last, 1), opposed.end_number)]
    # The position passes depend on the points' order, and Box2D puts an end that was cut last.
    swapped = (first > high) | ((first < low) & (last <= high))
    clipped = []
    for share, corner in (_either(swapped, ends[1], ends[0]), _either(swapped, *ends)):
        x = opposed.x + share * (opposed.end_x - opposed.x)
        y = opposed.y + share * (opposed.end_y - opposed.y)
        height = face.nx * (x - face.x) + face.ny * (y - face.y)
        clipped.append(End(overlaps & (height <= SKIN), x, y, corner))
    return clipped


def note_point(point: Ref, manifold: Manifold, end: End, piece: Ref, frame: Frame) -> None:
    """Write an end's feature and touch, with the corner and the face each in its owner's frame."""
    face, on_body, touch = manifold.face, manifold.on_body, point.touch
    # No feature is 0, which is that of an unused point.
    point.feature = 256 * piece.number + select(on_body, 65, 1) + 8 * face.number + end.corner
    touch.body_x, touch.body_y = _either(on_body, (face.x, face.y), (end.x, end.y))
    x, y = frame.turn(*_either(on_body, (end.x, end.y), (face.x, face.y)))
    touch.ground_x = frame.x + x
    touch.ground_y = frame.y + y
    touch.nx, touch.ny = _either(on_body, (-face.nx, -face.ny), frame.turn(face.nx, face.ny))
    touch.body_face = on_body
    touch.skin = SKIN
