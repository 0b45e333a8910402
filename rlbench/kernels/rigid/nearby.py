"""A body's contacts, which are the pieces of terrain near it, and its points of touch.

The list grows and shrinks as Box2D's does, because its order decides `grounded` whenever one touch
begins and another ends in the same step. Each lane has a list of its own. A loop over a pack's
lists is as long as the longest.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rlbench.kernels import staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid import polygon
from rlbench.kernels.rigid.body import SLACK
from rlbench.kernels.rigid.machine import Shape
from rlbench.kernels.rigid.polygon import Frame, Outline
from rlbench.kernels.rigid.state import (
    CONTACT,
    CONTACT_IMPULSE,
    LINEAR_SLOP,
    MAX_POINTS,
    PIECE,
    POINT,
    SKIN,
    Ref,
)
from rlbench.kernels.rigid.terrain import Ground, Terrains
from rlbench.kernels.staged import Index, Mask, Memory, Number, lanes, records, select

NEAR = SLACK + SKIN / 2  # the terrain's pieces have loose bounds too
TARGET = LINEAR_SLOP  # the gap at which a moving body arrives,
TOLERANCE = LINEAR_SLOP / 4  # give or take this
WIDE_GAP = 1.0  # stands for any gap that is too wide to measure

_RANKED = record("rank", piece=PIECE)
_KNOWN = record(points=(record("feature", impulse=CONTACT_IMPULSE), MAX_POINTS))


class Entry(NamedTuple):
    """One place in the lists of a pack's bodies."""

    place: Index
    contact: Ref
    age_rank: Number  # 1 for the oldest, and so on
    used: Mask


class Contacts(NamedTuple):
    """The contacts of one body in each lane."""

    shape: Shape
    ground: Ground
    body: Ref

    def newest_first(self) -> Iterator[Entry]:
        """Loop over the places in the lists."""
        count = lanes.largest(self.body.contact_count)
        for turn in staged.loop(count):
            index = count - turn - 1
            rank = lanes.spread(index + 1)
            yield Entry(index, self.body.contacts[index], rank, self.body.contact_count >= rank)

    def by_rank(self, ranks: Memory) -> Iterator[tuple[Ref, Number]]:
        """Loop over each lane's own pieces from the highest rank down, and give their ranks.

        Pieces of rank 0 are left out, and a lane that has no more gives that rank. So the loop is
        short, wherever in their lists the lanes have the pieces that matter.
        """
        count = lanes.largest(self.body.contact_count)
        ranked = staged.Variable(0.0)
        for index in staged.loop(count):
            ranked.set(ranked.get() + staged.minimum(ranks[index], 1.0))
        best = records.local(_RANKED)
        records.clear(best)
        best.rank = 2 * self.ground.contacts + 1
        for _ in staged.loop(lanes.largest(ranked.get())):
            last = best.rank
            best.rank = 0.0
            for index in staged.loop(count):
                rank = select(ranks[index] < last, ranks[index], 0.0)
                records.assign(best.piece, self.body.contacts[index].piece, where=rank > best.rank)
                best.rank = staged.maximum(best.rank, rank)
            yield best.piece, best.rank

    def gaps(self, piece: Ref, frame: Frame) -> list[Number]:
        """Return the gap to a piece along each axis, if the body were in this frame."""
        return polygon.gaps(self.shape.polygon, Outline.of(piece, frame, self.ground.boxes > 0))

    def find_new(self, terrains: Terrains, strayed: Mask) -> None:
        """Add a contact for each piece that the loose bounds of these lanes have come near."""
        loose = self.body.loose_bounds
        for piece, present in terrains.pieces(loose.left - NEAR, loose.right + NEAR, strayed):
            near = present & _is_near(loose, piece)
            with staged.when(near.any()):
                self._add(piece, near)

    def _add(self, piece: Ref, near: Mask) -> None:
        body = self.body
        unknown = staged.Variable(near)
        for entry in self.newest_first():
            same = entry.used & lanes.equal(entry.contact.piece.number, piece.number)
            unknown.set(select(same, 0.0, unknown.get()))
        new = (unknown.get() > 0) & (body.contact_count < self.ground.contacts)
        with staged.when(new.any()):
            dx = piece.right_x - piece.left_x
            dy = piece.right_y - piece.left_y
            per_length = 1 / staged.sqrt(dx * dx + dy * dy)
            piece.nx = -dy * per_length
            piece.ny = dx * per_length
            contact = records.local(CONTACT)
            records.clear(contact)
            records.assign(contact.piece, piece)
            contact.gap = WIDE_GAP
            body.contact_count = _append(body.contacts, body.contact_count, contact, new)

    def measure(self, lowest: Number, moved: Mask | bool) -> None:
        """Measure the gaps after a move, and note the pieces that it may have run into.

        `lowest` is the bottom of the bounds of the whole move.
        """
        body = self.body
        body.threatened = select(moved, 0.0, body.threatened)
        for entry in self.newest_first():
            contact, piece = entry.contact, entry.contact.piece
            began, began_axis = contact.gap, contact.axis
            contact.gap = select(moved, WIDE_GAP, began)
            contact.axis = select(moved, 0.0, began_axis)
            contact.threat = select(moved, 0.0, contact.threat)
            low = (
                moved & entry.used & (lowest <= staged.maximum(piece.left_y, piece.right_y) + SKIN)
            )
            with staged.when(low.any()):
                gaps = self.gaps(piece, Frame.of(body))
                gap, axis = polygon.widest(gaps)
                contact.gap = select(low, gap, contact.gap)
                contact.axis = select(low, axis, contact.axis)
                closed = polygon.along(began_axis, gaps) <= TARGET - TOLERANCE
                # A body that began in an overlap is left to the position passes.
                threat = low & (began > 0) & (closed | (began < TARGET + TOLERANCE))
                contact.threat = select(threat, 1.0, contact.threat)
                body.threatened = select(threat, 1.0, body.threatened)

    def find_points(self, frame: Frame, ranks: Memory, touches: Ref) -> Memory:
        """Add the points at which the ranked pieces touch. Return which do, as flags in a list."""
        count = lanes.largest(self.body.contact_count)
        touching = Memory.scratch(self.ground.contacts)
        for index in staged.loop(count):
            touching[index] = 0.0
        point = records.local(POINT)
        for piece, rank in self.by_rank(ranks):
            outline = Outline.of(piece, frame, self.ground.boxes > 0)
            manifold = polygon.collide(self.shape.polygon, outline)
            for end in manifold.ends:
                new = end.touches & (rank > 0) & (touches.count < MAX_POINTS)
                with staged.when(new.any()):
                    polygon.note_point(point, manifold, end, piece, frame)
                    count_now = touches.count
                    touches.count = _append(
                        touches.points, count_now, point, new, "feature", "touch"
                    )
            first, second = manifold.ends
            touched = select((rank > 0) & (first.touches | second.touches), rank, -1.0)
            for index in staged.loop(count):
                touching[index] = select(lanes.equal(ranks[index], touched), 1.0, touching[index])
        return touching

    def note_touch(self, contact: Ref, touching: Number, noted: Mask) -> None:
        """Take note in some lanes of whether a contact touches."""
        body = self.body
        changed = noted & ~lanes.equal(touching, contact.touching)
        contact.touching = select(changed, touching, contact.touching)
        body.grounded = select(changed, touching, body.grounded)
        body.struck = staged.maximum(body.struck, select(changed, touching, 0.0))

    def renew(self) -> None:
        """Find the points of touch, and drop the contacts that are no longer near.

        A point that lasts keeps its impulse.
        """
        body, touches = self.body, self.body.touches
        known = records.local(_KNOWN).points
        known_count = lanes.largest(touches.count)
        for index in staged.loop(known_count):
            records.assign(known[index], touches.points[index], "feature", "impulse")
            records.clear(touches.points[index])
        touches.count = 0.0

        ranks = Memory.scratch(self.ground.contacts)
        for entry in self.newest_first():
            ranks[entry.place] = select(
                entry.used & (entry.contact.gap <= SKIN), entry.age_rank, 0.0
            )
        touching = self.find_points(Frame.of(body), ranks, touches)
        for entry in self.newest_first():
            self.note_touch(entry.contact, touching[entry.place], entry.used)
            gone = entry.used & ~_is_near(body.loose_bounds, entry.contact.piece)
            with staged.when(gone.any()):
                self._drop(entry.place, gone)

        for index in staged.loop(lanes.largest(touches.count)):
            point = touches.points[index]
            for old in staged.loop(known_count):
                same = lanes.equal(known[old].feature, point.feature)
                records.assign(point.impulse, known[old].impulse, where=same)

    def _drop(self, index: Index, gone: Mask) -> None:
        body = self.body
        body.contact_count = select(gone, body.contact_count - 1, body.contact_count)
        for seat in lanes.each_lane(gone):
            for later in staged.loop(lanes.index_in(body.contact_count, seat) - index):
                place = index + later
                records.copy_lane(body.contacts[place], seat, body.contacts[place + 1], seat)


def _is_near(loose: Ref, piece: Ref) -> Mask:
    bottom = staged.minimum(piece.left_y, piece.right_y) - piece.depth
    top = staged.maximum(piece.left_y, piece.right_y)
    across = staged.maximum(piece.left_x - loose.right, loose.left - piece.right_x)
    upwards = staged.maximum(bottom - loose.top, loose.bottom - top)
    near: Mask = staged.maximum(across, upwards) <= NEAR
    return near


def _append(items: Ref, count: Number, item: Ref, added: Mask, *fields: str) -> Number:
    """Put an item at the end of some lanes' lists, and return the new counts."""
    for seat in lanes.each_lane(added):
        records.copy_lane(items[lanes.index_in(count, seat)], seat, item, seat, *fields)
    return select(added, count + 1, count)
