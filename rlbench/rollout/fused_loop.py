"""The one compiled loop: act, step, tally, and give the seats of ended episodes to others.

It calls the policy and the simulator by their addresses, so it is compiled once for all pairs.
"""

from typing import Annotated, NamedTuple

import numpy as np

from rlbench.envs.native.seats import Seats, Starts, locate, move, move_numbers, sit
from rlbench.kernels.calls import (
    Address,
    Bytes2,
    Doubles,
    Doubles2,
    Floats,
    Floats3,
    Ints,
    Ints2,
    Table,
    call,
    callback,
    unpack,
)
from rlbench.kernels.records import routine
from rlbench.policies.fused import Window
from rlbench.rollout.ledger import BEST, BEST_STEP, LENGTH, RETURN, SHAPED, Totals, tally
from rlbench.rollout.shaping import Shaping

Flags2 = Annotated[np.ndarray, np.bool_, 2]

# The entries of `Loop.progress`: how many seats are taken, how many episodes of the queue have
# begun, how many results there are, and whether some seat's episode is over.
TAKEN, BEGUN, FINISHED, VACANT = range(4)


class Queue(NamedTuple):
    """The episodes that wait for a seat."""

    starts: Starts
    start_of: Ints  # each episode's row among the starts
    lanes: Ints  # each episode's lane, unless lanes live on
    living: bool  # whether a seat keeps its lane, and waits if the queue is used up


class Results(NamedTuple):
    """The episodes that have ended, in that order."""

    totals: Doubles2
    success: Doubles
    lanes: Ints


class Record(NamedTuple):
    """Every step of a window. Each array begins with the axes (lanes, steps)."""

    observations: Floats3
    actions: Floats3
    rewards: Doubles2
    next_observations: Floats3
    terminated: Flags2
    success: Flags2
    ages: Ints2
    ended: Flags2


class Carried(NamedTuple):
    """What the loop looks after for a `FusedPolicy`."""

    memory: Bytes2
    sums: Floats3
    lane_sums: Doubles2


class Loop(NamedTuple):
    """All that the loop works on."""

    seats: Seats
    totals: Doubles2  # (columns, seats), but for the lengths, which are the seats' ages
    over: Floats  # 1 in a seat whose episode has ended
    progress: Ints
    shaping: Shaping
    window: Window
    draw: Address  # zeros if the simulator has no camera
    act: Address
    step: Address
    carried: Carried
    queue: Queue
    results: Results
    record: Record


@routine
def _seat_next(loop: Loop, place: int) -> None:
    """Begin the queue's next episode in a seat."""
    seats, queue = loop.seats, loop.queue
    episode = loop.progress[BEGUN]
    loop.progress[BEGUN] += 1
    sit(seats, place, queue.starts, queue.start_of[episode])
    seats.ages[place] = 0
    loop.over[place] = 0
    for column in range(len(loop.totals)):
        loop.totals[column, place] = 0
    if not queue.living:
        seats.lanes[place] = queue.lanes[episode]
        return
    for byte in range(loop.carried.memory.shape[1]):
        loop.carried.memory[seats.lanes[place], byte] = 0


@routine
def _fill_seats(loop: Loop) -> bool:
    """Give away the seats of ended episodes. Return False if a living lane waits for a start."""
    progress = loop.progress
    place = 0
    while place < progress[TAKEN]:
        if not loop.over[place]:
            place += 1
        elif progress[BEGUN] < len(loop.queue.start_of):
            _seat_next(loop, place)
        elif loop.queue.living:
            return False
        else:
            progress[TAKEN] -= 1
            last = progress[TAKEN]
            move(loop.seats, last, place)
            move_numbers(loop.carried.sums, last, place)
            loop.over[place] = loop.over[last]
            for column in range(len(loop.totals)):
                loop.totals[column, place] = loop.totals[column, last]
    progress[VACANT] = False
    return True


@routine
def _tally(loop: Loop, count: int) -> bool:
    """Add the step to each seat's totals, and return whether it ended any episode."""
    seats = loop.seats
    total, shaped = loop.totals[RETURN], loop.totals[SHAPED]
    best, best_step = loop.totals[BEST], loop.totals[BEST_STEP]
    ended = 0
    for i in range(count):
        before = Totals(total[i], shaped[i], best[i], best_step[i], seats.ages[i])
        after, over = tally(before, seats.rewards[i], seats.terminated[i] > 0, loop.shaping)
        total[i], shaped[i], best[i], best_step[i], seats.ages[i] = after
        loop.over[i] = over
        ended += over
    return ended > 0


@routine
def _finish(loop: Loop, place: int) -> None:
    """Add an episode that has ended to the results."""
    results, carried = loop.results, loop.carried
    row = loop.progress[FINISHED]
    loop.progress[FINISHED] += 1
    lane = loop.seats.lanes[place]
    results.lanes[row] = lane
    results.success[row] = loop.seats.success[place]
    results.totals[row, LENGTH] = loop.seats.ages[place]
    for column in range(len(loop.totals)):
        results.totals[row, column] = loop.totals[column, place]
    pack, seat = locate(place)
    for number in range(carried.sums.shape[1]):
        carried.lane_sums[lane, number] += carried.sums[pack, number, seat]
        carried.sums[pack, number, seat] = 0


@routine
def _record_numbers(loop: Loop, count: int, packed: np.ndarray, record: np.ndarray) -> None:
    for place in range(count):
        pack, seat = locate(place)
        row = record[loop.seats.lanes[place], loop.window.time[0]]
        for number in range(len(row)):
            row[number] = packed[pack, number, seat]


@routine
def _record_outcome(loop: Loop, count: int) -> None:
    seats, record = loop.seats, loop.record
    _record_numbers(loop, count, seats.observations, record.next_observations)
    for place in range(count):
        at = seats.lanes[place], loop.window.time[0]
        record.rewards[at] = seats.rewards[place]
        record.terminated[at] = seats.terminated[place] > 0
        record.success[at] = seats.success[place] > 0
        record.ages[at] = seats.ages[place] - 1
        record.ended[at] = loop.over[place] > 0


@callback
def run(table: Table, until: int) -> None:
    """Play until the window's time is `until`, all have ended, or a living lane needs a start."""
    loop = unpack(table, Loop)
    progress, window = loop.progress, loop.window
    while not progress[VACANT] or _fill_seats(loop):
        count = progress[TAKEN]
        if not count or window.time[0] >= until:
            return
        if loop.draw.function:
            call(loop.draw, count)
        call(loop.act, count)
        if window.recorded:
            _record_numbers(loop, count, loop.seats.observations, loop.record.observations)
            _record_numbers(loop, count, loop.seats.actions, loop.record.actions)
        call(loop.step, count)
        progress[VACANT] = _tally(loop, count)
        if window.recorded:
            _record_outcome(loop, count)
        for place in range(count if progress[VACANT] else 0):
            if loop.over[place]:
                _finish(loop, place)
        window.time[0] += 1
