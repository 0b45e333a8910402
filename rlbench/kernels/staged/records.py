"""Memory with named fields, as in `world.bodies[2].velocity.x`.

A layout is a NumPy structured type whose fields have four bytes. In memory each field is a vector,
so 16 records lie side by side. A field that is an array gives `Records`, or `Memory` if its
elements are plain numbers.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rlbench.kernels.staged.code import current
from rlbench.kernels.staged.control import Memory
from rlbench.kernels.staged.values import Index, Mask, Number, select

_WORD = 4  # bytes


def vectors_in(layout: np.dtype) -> int:
    """Return how many vectors a pack of such records takes."""
    return layout.itemsize // _WORD


class Record:
    """Sixteen records, whose fields are read and written as attributes."""

    _memory: Memory
    _layout: np.dtype
    _first: int

    def __init__(self, memory: Memory, layout: np.dtype, first: int = 0) -> None:
        """They begin with the vector `first` of the memory."""
        vars(self).update(_memory=memory, _layout=layout, _first=first)

    def __getattr__(self, name: str) -> Any:
        kind, place = self._field(name)
        if kind.names:
            return Record(self._memory, kind, place)
        if not kind.shape:
            return self._memory[place]
        if kind.base.names:
            return Records(self._memory, kind.base, place)
        return self._memory.at(place)

    def __setattr__(self, name: str, number: Number | Mask) -> None:
        self._memory[self._field(name)[1]] = number

    def _field(self, name: str) -> tuple[np.dtype, int]:
        fields: Any = self._layout.fields
        kind, offset = fields[name][:2]
        return kind, self._first + offset // _WORD

    def _places(self, names: Sequence[str]) -> Iterator[int]:
        """Yield the vectors of some fields, or of all if none is named."""
        for name in names or self._layout.names or ():
            kind, place = self._field(name)
            yield from range(place, place + vectors_in(kind))


class Records:
    """Packs of records that lie one after another. Nothing is checked."""

    def __init__(self, memory: Memory, layout: np.dtype, first: int = 0) -> None:
        self._memory = memory
        self._layout = layout
        self._first = first

    def __getitem__(self, index: Index | int) -> Any:
        offset = index * vectors_in(self._layout)
        if isinstance(offset, Index):
            return Record(self._memory.at(offset), self._layout, self._first)
        return Record(self._memory, self._layout, self._first + offset)


def local(layout: np.dtype) -> Any:
    """Return new records on the stack, whose fields must be written before they are read.

    They live in registers, unless an `Index` picks among their parts or their lanes.
    """
    return Record(Memory.scratch(vectors_in(layout)), layout)


def assign(target: Record, source: Record, *names: str, where: Mask | bool = True) -> None:
    """Copy the named fields, or else all, in some lanes."""
    for to, place in zip(target._places(names), source._places(names), strict=True):
        number = source._memory[place]
        target._memory[to] = number if where is True else select(where, number, target._memory[to])


def clear(target: Record) -> None:
    """Set every field to zero."""
    for place in target._places(()):
        target._memory[place] = 0.0


def copy_lane(target: Record, seat: Index, source: Record, lane: Index, *names: str) -> None:
    """Copy the named fields, or else all, from a lane of the source to a seat of the target."""
    places = zip(target._places(names), source._places(names), strict=True)
    _copy_words(target._memory.of_lane(seat), source._memory.of_lane(lane), list(places))


def copy_numbers(target: Memory, seat: Index, source: Memory, lane: Index, count: int) -> None:
    """Copy a lane of the source's first vectors to a seat of the target's."""
    places = [(place, place) for place in range(count)]
    _copy_words(target.of_lane(seat), source.of_lane(lane), places)


def clear_lane(target: Record, seat: Index, *names: str) -> None:
    """Set the named fields, or else all, to zero in one seat."""
    memory = target._memory.of_lane(seat)
    for place in target._places(names):
        current().do(f"store i32 0, ptr {memory.at(place).address}")


def _copy_words(target: Memory, source: Memory, places: Sequence[tuple[int, int]]) -> None:
    code = current()
    for to, place in places:
        word = code.value(f"load i32, ptr {source.at(place).address}")
        code.do(f"store i32 {word}, ptr {target.at(to).address}")
