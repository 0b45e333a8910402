"""What a stage of the step is given, and the shared pack in which unfinished lanes go on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from rlbench.kernels import staged
from rlbench.kernels.rigid.machine import Machine
from rlbench.kernels.rigid.state import Ref
from rlbench.kernels.rigid.terrain import Ground, Terrains
from rlbench.kernels.simd import WIDTH
from rlbench.kernels.staged import Index, Mask, lanes


class Scene(NamedTuple):
    """So many worlds with one machine, which fill their packs from the first on."""

    machine: Machine
    ground: Ground
    size: Index  # how many worlds there are
    worlds: Ref
    settings: Ref
    shared: Ref  # room for the shared packs, whose seats are all free between stages

    def pack_count(self) -> Index:
        """Return how many packs have a world."""
        return (self.size + (WIDTH - 1)) // WIDTH

    def packs(self) -> Iterator[Index]:
        """Loop over the packs."""
        return staged.loop(self.pack_count())

    def taken(self, pack: Index) -> Mask:
        """Return the lanes of a pack that hold a world."""
        return staged.first_lanes(self.size - pack * WIDTH)

    def terrains(self, pack: Index) -> Terrains:
        """Return the terrains of a pack's worlds."""
        terrain = self.worlds[pack].terrain
        return Terrains(self.ground, lambda seat: (terrain, seat))


class Rounds(ABC):
    """Work that takes one lane a moment and another a hundred times as long.

    It begins in the lanes' own packs. Those that need more queue for a shared pack, which each
    leaves as soon as it is done. What a lane computes depends on neither its seat nor its
    neighbours.
    """

    def __init__(self) -> None:
        self._guests = lanes.Indices(WIDTH)

    @abstractmethod
    def begin(self, pack: Index) -> Mask:
        """Begin a pack, and return its lanes that are not done."""

    @abstractmethod
    def enter(self, pack: Index, lane: Index, seat: Index) -> None:
        """Copy a lane's problem from the pack that was begun last to a seat of the shared pack."""

    @abstractmethod
    def work(self) -> Mask:
        """Do one round in the shared pack, and return the seats that are done."""

    @abstractmethod
    def leave(self, pack: Index, lane: Index, seat: Index) -> None:
        """Copy a seat's result back to its lane, and leave the seat with nothing to do."""

    def guest(self, seat: Index) -> tuple[Index, Index]:
        """Return the pack and the lane that a seat's problem has come from."""
        place = self._guests[seat]
        return place // WIDTH, place % WIDTH

    def run(self, packs: Index) -> None:
        """Begin so many packs, and work until all their lanes are done."""
        free = lanes.LaneSet(True)
        waiting = lanes.LaneSet(False)
        begun = lanes.Indices(1)
        begun[0] = 0
        with staged.repeat() as rounds:
            with staged.repeat() as filling:
                with staged.repeat() as seating:
                    seating.leave_if(waiting.is_empty())
                    filling.leave_if(free.is_empty())
                    pack, lane, seat = begun[0] - 1, waiting.pop(), free.pop()
                    self._guests[seat] = pack * WIDTH + lane
                    self.enter(pack, lane, seat)
                filling.leave_if(~(begun[0] < packs))
                waiting.set(self.begin(begun[0]))
                begun[0] += 1
            rounds.leave_if(free.is_full())
            for seat in free.add(self.work()).drain():
                self.leave(*self.guest(seat), seat)
