"""Where a compiled simulator, a compiled policy and the loop between them keep their episodes.

A **seat** holds one episode that is being played. Sixteen seats make a **pack**, in which the 16
values of each field lie side by side, as one vector. The taken seats are always the first ones:
when an episode ends and no other is waiting, the last one moves into its seat.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.calls import Bytes2, Doubles, Floats, Floats2, Floats3, Ints
from rlbench.kernels.jit import inline, kernel

# A state is copied as 32-bit words, of which a float64 has two.
PackedWords = Annotated[np.ndarray, np.int32, 4]  # (packs, fields, 16, words of a field)
Words = Annotated[np.ndarray, np.int32, 3]  # (episodes, fields, words of a field)


class Starts(NamedTuple):
    """Episodes that are ready to take a seat."""

    state: Words
    observations: Floats2

    @classmethod
    def of(cls, state: np.ndarray, observations: np.ndarray) -> Self:
        """Take an (episodes, fields) array whose fields have four or eight bytes each."""
        words = (
            np.ascontiguousarray(state).view(np.int32).reshape(*state.shape, state.itemsize // 4)
        )
        return cls(words, np.ascontiguousarray(observations, np.float32))


class Seats(NamedTuple):
    """The arrays of so many packs. Those with one axis have an entry for each seat."""

    state: PackedWords  # The simulator's own. It is zero in a seat that has been left.
    observations: Floats3  # (packs, numbers, 16)
    frames: Bytes2  # (seats, bytes), if a camera draws those in place of observations
    actions: Floats3  # (packs, numbers, 16). A choice is its index.
    rewards: Doubles
    terminated: Floats  # 1 or 0
    success: Floats  # 1 or 0, or NaN if the simulator does not say
    ages: Doubles  # how many steps the episode took before the present one
    lanes: Ints  # whose episode it is

    @classmethod
    def empty(cls, count: int, like: Starts, actions: int) -> Self:
        """Return at least `count` seats, for episodes of this kind."""
        seats = simd.padded(count)
        packs = seats // simd.WIDTH
        _, fields, words = like.state.shape
        return cls(
            state=simd.aligned_zeros((packs, fields, simd.WIDTH, words)).view(np.int32),
            observations=simd.aligned_zeros((packs, like.observations.shape[1], simd.WIDTH)),
            frames=np.zeros((seats, 0), np.uint8),
            actions=simd.aligned_zeros((packs, actions, simd.WIDTH)),
            rewards=np.zeros(seats),
            terminated=np.zeros(seats, np.float32),
            success=np.full(seats, np.nan, np.float32),
            ages=np.zeros(seats),
            lanes=np.zeros(seats, np.int64),
        )

    def read(self, places: np.ndarray) -> Starts:
        """Return a copy of the episodes in these seats."""
        return Starts(rows_of(self.state, places), rows_of(self.observations, places))

    def write(self, places: np.ndarray, starts: Starts) -> None:
        """Put one episode into each of these seats."""
        packs, seats = np.divmod(places, simd.WIDTH)
        self.state[packs, :, seats] = starts.state
        self.observations[packs, :, seats] = starts.observations

    def keep_only(self, places: np.ndarray, count: int) -> None:
        """Move the episodes in these seats into the first ones, of the `count` that were taken."""
        _keep_only(self, places, count)


def rows_of(packed: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a row for each of these seats, from an array of (packs, fields, 16)."""
    packs, seats = np.divmod(places, simd.WIDTH)
    return np.ascontiguousarray(packed[packs, :, seats])


@inline
def locate(place: int) -> tuple[np.uint64, np.uint64]:
    """Return a seat's pack, and its place in that. Unsigned indices need no test for negatives."""
    unsigned = np.uint64(place)
    return unsigned // np.uint64(simd.WIDTH), unsigned % np.uint64(simd.WIDTH)


@inline
def sit(seats: Seats, place: int, starts: Starts, start: int) -> None:
    """Put an episode into a seat."""
    pack, seat = locate(place)
    for word in range(seats.state.shape[3]):
        for field in range(seats.state.shape[1]):
            seats.state[pack, field, seat, word] = starts.state[start, field, word]
    for number in range(seats.observations.shape[1]):
        seats.observations[pack, number, seat] = starts.observations[start, number]


@inline
def move(seats: Seats, source: int, target: int) -> None:
    """Move an episode to another seat, and clear the one that it leaves."""
    pack, seat = locate(source)
    new_pack, new_seat = locate(target)
    for word in range(seats.state.shape[3]):
        for field in range(seats.state.shape[1]):
            seats.state[new_pack, field, new_seat, word] = seats.state[pack, field, seat, word]
            seats.state[pack, field, seat, word] = 0
    move_numbers(seats.observations, source, target)
    move_numbers(seats.actions, source, target)
    seats.ages[target] = seats.ages[source]
    seats.lanes[target] = seats.lanes[source]


@inline
def move_numbers(packed: np.ndarray, source: int, target: int) -> None:
    """Move a seat's numbers within an array of (packs, numbers, 16), and leave zeros."""
    pack, seat = locate(source)
    new_pack, new_seat = locate(target)
    for number in range(packed.shape[1]):
        packed[new_pack, number, new_seat] = packed[pack, number, seat]
        packed[pack, number, seat] = 0


@kernel
def _keep_only(seats: Seats, places: np.ndarray, count: int) -> None:
    kept = np.zeros(count, np.bool_)
    for place in places:
        kept[place] = True
    for place in range(count - 1, -1, -1):
        if not kept[place]:
            count -= 1
            move(seats, count, place)
