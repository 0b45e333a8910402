"""Time of impact: a body whose move would take it into the terrain stops where it arrives.

It is pushed clear, has its contacts solved without its joints, and moves on for the rest of the
step. The next step closes the gap that this leaves at its joints. Few bodies strike in any one
step, so those of the same shape are gathered from all packs into a shared one.
"""

from collections.abc import Sequence

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid import contact, polygon
from rlbench.kernels.rigid.body import follow, move, redraw
from rlbench.kernels.rigid.nearby import TARGET, TOLERANCE, Contacts
from rlbench.kernels.rigid.polygon import Frame
from rlbench.kernels.rigid.scene import Rounds, Scene
from rlbench.kernels.rigid.state import (
    DT,
    LINEAR_SLOP,
    MOTION,
    MOTION_FIELDS,
    POINTS,
    SKIN,
    VELOCITY,
    Ref,
    body_layout,
)
from rlbench.kernels.rigid.terrain import Ground, Terrains
from rlbench.kernels.staged import Index, Mask, Memory, Number, lanes, records, select

END_OF_STEP = 1 - 1e-6
MAX_IMPACTS = 12  # of one body in one step
MAX_LOOKS = 30  # at the gaps, in the search for one impact
PUSH_SHARE = 0.75
PUSH_PASSES = 20
MAX_DEPTH = 1.5 * LINEAR_SLOP  # the overlap of skins at which pushing ends

_TRAVELLING = ("grounded", "struck", "contact_count", *MOTION_FIELDS)  # besides the contacts
_SEARCH = record(
    "time"  # of the next look
    " found"  # the time of impact, or 1
    " going"
    " attempt"  # at closing the gap along `axis`, which lies between the next two pairs
    " axis early early_gap late late_gap"
)


def striker_layout(ground: Ground) -> np.dtype:
    """Return the layout of a body in the shared pack."""
    return record(
        "impacts spent",  # so far: how many, and the share of the step before the last of them
        body=body_layout(ground.contacts),
    )


def _pose_at(body: Ref, time: Number) -> tuple[Number, Number, Number]:
    """Return where the body is when a share `time` of its move is over."""
    start, end = body.start, body.pose
    x = start.x + time * (end.x - start.x)
    y = start.y + time * (end.y - start.y)
    return x, y, start.angle + time * (end.angle - start.angle)


def time_of_impact(contacts: Contacts, piece: Ref, wanted: Mask) -> Number:
    """Return the share of its move after which the body arrives at a piece, or 1 if it does not.

    Nothing can touch until the widest gap has closed. So find that time, and look again.
    """
    end_gaps = contacts.gaps(piece, Frame.of(contacts.body))
    search = records.local(_SEARCH)
    records.clear(search)
    search.found = 1.0
    search.going = wanted
    with staged.repeat(MAX_LOOKS) as looks:
        time = search.time
        gaps = contacts.gaps(piece, Frame.at(*_pose_at(contacts.body, time)))
        gap = polygon.along(search.axis, gaps)
        anew = (abs(gap - TARGET) < TOLERANCE) | (search.attempt < 1)
        widest, axis = polygon.widest(gaps)
        end_gap = polygon.along(axis, end_gaps)
        arrived = anew & (widest < TARGET + TOLERANCE)
        # An overlap is left to the position passes.
        search.found = select(arrived & (widest > 0) & (search.going > 0), time, search.found)
        search.going = select(arrived | (anew & (end_gap > TARGET - TOLERANCE)), 0.0, search.going)
        looks.leave_if(~(search.going > 0).any())

        gap = select(anew, widest, gap)
        is_early = gap > TARGET
        search.axis = select(anew, axis, search.axis)
        search.early = select(is_early, time, search.early)
        search.early_gap = select(is_early, gap, search.early_gap)
        search.late = select(anew, 1.0, select(is_early, search.late, time))
        search.late_gap = select(anew, end_gap, select(is_early, search.late_gap, gap))
        search.attempt = select(anew, 1.0, 3 - search.attempt)
        secant = (TARGET - search.early_gap) / (search.late_gap - search.early_gap)
        share = select(search.attempt > 1, secant, 0.5)  # Bisection and the secant rule take turns.
        search.time = search.early + share * (search.late - search.early)
    return search.found


class Impacts(Rounds):
    """The stage that cuts short the moves of some bodies, which all have one shape.

    It counts a pack once for each of them. A round is one impact.
    """

    def __init__(self, scene: Scene, members: Sequence[int]) -> None:
        super().__init__()
        self.scene = scene
        self.members = lanes.Indices.of(members)
        self.member_count = len(members)
        self.shape = scene.machine.shapes[members[0]]
        self.striker = scene.shared.impacts
        self.body = self.striker.body
        self.contacts = Contacts(self.shape, scene.ground, self.body)

    def _own_body(self, pack: Index) -> Ref:
        world = self.scene.worlds[pack // self.member_count]
        return world.bodies[self.members[pack % self.member_count]]

    def _home(self, seat: Index) -> tuple[Ref, Index]:
        pack, lane = self.guest(seat)
        return self.scene.worlds[pack // self.member_count].terrain, lane

    def begin(self, pack: Index) -> Mask:
        threatened: Mask = self._own_body(pack).threatened > 0
        return threatened

    def enter(self, pack: Index, lane: Index, seat: Index) -> None:
        _copy_body(self.body, seat, self._own_body(pack), lane)
        records.clear_lane(self.striker, seat, "impacts", "spent")

    def leave(self, pack: Index, lane: Index, seat: Index) -> None:
        _copy_body(self._own_body(pack), lane, self.body, seat)
        records.clear_lane(self.body, seat, "contact_count")

    def work(self) -> Mask:
        striker = self.striker
        time, first = self._first_impact()
        spent = striker.spent + (1 - striker.spent) * time
        hit = spent <= END_OF_STEP
        with staged.when(hit.any()):
            arrived = records.local(MOTION)
            records.assign(arrived, self.body, "velocity", "loose_bounds")
            pose = arrived.pose
            pose.x, pose.y, pose.angle = _pose_at(self.body, time)
            touches = records.local(POINTS)
            landed = self._touch_all(Frame.at(pose.x, pose.y, pose.angle), hit, first, touches)
            self._push_clear(pose, touches, landed)
            redraw(self.shape, arrived)
            self._rebound(arrived, touches, landed)
            striker.spent = select(landed, spent, striker.spent)
            self._move_on(arrived, landed)
        striker.impacts += 1
        done: Mask = ~(hit & (self.body.threatened > 0) & (striker.impacts < MAX_IMPACTS))
        return done

    def _first_impact(self) -> tuple[Number, Number]:
        """Return its time, or 1 if there is none, and its contact's rank by age."""
        ranks = Memory.scratch(self.scene.ground.contacts)
        for entry in self.contacts.newest_first():
            ranks[entry.place] = select(entry.used, entry.contact.threat * entry.age_rank, 0.0)
        soonest = staged.Variable(1.0)
        first = staged.Variable(0.0)
        for piece, rank in self.contacts.by_rank(ranks):
            time = time_of_impact(self.contacts, piece, rank > 0)
            first.set(select(time < soonest.get(), rank, first.get()))
            soonest.set(staged.minimum(soonest.get(), time))
        return soonest.get(), first.get()

    def _touch_all(self, frame: Frame, hit: Mask, first: Number, touches: Ref) -> Mask:
        """Find the points of bodies that have arrived, beginning with the piece that they hit.

        Return the lanes in which that touches. In the others it is no longer a threat.
        """
        contacts, room = self.contacts, self.scene.ground.contacts
        ranks = Memory.scratch(room)
        for entry in contacts.newest_first():
            gap, _ = polygon.widest(contacts.gaps(entry.contact.piece, frame))
            rank = select(lanes.equal(entry.age_rank, first), room + 1, entry.age_rank)
            ranks[entry.place] = select(hit & entry.used & (gap <= SKIN), rank, 0.0)
        records.clear(touches)
        touching = contacts.find_points(frame, ranks, touches)

        first_touches = staged.Variable(0.0)
        for entry in contacts.newest_first():
            is_first = hit & lanes.equal(entry.age_rank, first)
            contacts.note_touch(entry.contact, touching[entry.place], is_first)
            first_touches.set(select(is_first, touching[entry.place], first_touches.get()))
            entry.contact.threat = select(is_first, 0.0, entry.contact.threat)
        landed: Mask = first_touches.get() > 0
        self.body.threatened = 1.0
        for entry in contacts.newest_first():
            contacts.note_touch(entry.contact, touching[entry.place], landed & entry.used)
        return landed

    def _push_clear(self, pose: Ref, touches: Ref, landed: Mask) -> None:
        count = lanes.largest(touches.count)
        share = staged.Variable(select(landed, PUSH_SHARE, 0.0))
        with staged.repeat(PUSH_PASSES) as passes:
            deepest = staged.Variable(0.0)
            for point in staged.loop(count):
                touch = touches.points[point].touch
                depth = contact.solve_position(self.shape, pose, touch, share.get())
                deepest.set(staged.maximum(deepest.get(), depth))
            share.set(select(deepest.get() > MAX_DEPTH, share.get(), 0.0))
            passes.leave_if(~(share.get() > 0).any())

    def _rebound(self, arrived: Ref, touches: Ref, landed: Mask) -> None:
        """Take away the body's speed into its points."""
        settings = self.scene.settings
        count = lanes.largest(touches.count)
        rows = records.local(contact.ROWS).rows
        for point in staged.loop(count):
            contact.prepare(self.shape, Frame.of(arrived), touches.points[point].touch, rows[point])
            records.clear(rows[point].impulse)
        velocity = records.local(VELOCITY)
        records.assign(velocity, arrived.velocity)
        going = staged.Variable(landed)
        with staged.repeat(lanes.largest(settings.velocity_passes)) as passes:
            change = staged.Variable(0.0)
            for point in staged.loop(count):
                change.set(change.get() + contact.solve_velocity(self.shape, velocity, rows[point]))
            records.assign(arrived.velocity, velocity, where=going.get() > 0)
            going.set(select(change.get() > settings.velocity_tolerance, going.get(), 0.0))
            passes.leave_if(~(going.get() > 0).any())

    def _move_on(self, arrived: Ref, landed: Mask) -> None:
        """Move the bodies that have landed for the rest of the step, and look for new threats."""
        for entry in self.contacts.newest_first():
            near = entry.contact
            gap, axis = polygon.widest(self.contacts.gaps(near.piece, Frame.of(arrived)))
            near.gap = select(landed, gap, near.gap)
            near.axis = select(landed, axis, near.axis)
        move(arrived, (1 - self.striker.spent) * DT)
        strayed, lowest = follow(self.shape, arrived)
        records.assign(self.body, arrived, *MOTION_FIELDS, where=landed)
        self.contacts.find_new(Terrains(self.scene.ground, self._home), strayed & landed)
        self.contacts.measure(lowest, landed)


def _copy_body(target: Ref, seat: Index, source: Ref, lane: Index) -> None:
    records.copy_lane(target, seat, source, lane, *_TRAVELLING)
    for index in staged.loop(lanes.index_in(source.contact_count, lane)):
        records.copy_lane(target.contacts[index], seat, source.contacts[index], lane)
