"""Between a pack and its single lanes, for staged code whose lanes go different ways."""

from collections.abc import Iterator, Sequence
from typing import Self

from rlbench.kernels.staged.code import LANES, MASK, SINGLE, current
from rlbench.kernels.staged.control import repeat
from rlbench.kernels.staged.values import Flag, Index, Mask, Number, Vector, index_name, name_as

_WHOLE = f"<{LANES} x i32>"


class Indices:
    """Whole numbers on the stack, which branches and loops can change."""

    def __init__(self, size: int) -> None:
        self._address = current().slot(f"[{size} x i64]")

    @classmethod
    def of(cls, numbers: Sequence[int]) -> Self:
        """Return known numbers, among which a loop's counter can pick."""
        indices = cls(len(numbers))
        for place, number in enumerate(numbers):
            indices[place] = number
        return indices

    def __getitem__(self, place: Index | int) -> Index:
        return Index(current().value(f"load i64, ptr {self._at(place)}"))

    def __setitem__(self, place: Index | int, index: Index | int) -> None:
        current().do(f"store i64 {index_name(index)}, ptr {self._at(place)}")

    def _at(self, place: Index | int) -> str:
        return current().value(f"getelementptr i64, ptr {self._address}, i64 {index_name(place)}")


class LaneSet:
    """Some lanes, which branches and loops can change."""

    def __init__(self, lanes: Mask | bool) -> None:
        self._all = 2 ** current().width - 1
        self._bits = Indices(1)
        self.set(lanes)

    def set(self, lanes: Mask | bool) -> None:
        """Hold the lanes of a mask from here on."""
        self._bits[0] = _bits_of(lanes) if isinstance(lanes, Mask) else self._all * lanes

    def is_empty(self) -> Flag:
        """Return whether it holds no lane."""
        return self._bits[0] < 1

    def is_full(self) -> Flag:
        """Return whether it holds every lane."""
        return ~(self._bits[0] < self._all)

    def pop(self) -> Index:
        """Take out the first lane, and return it. There must be one."""
        code = current()
        bits = self._bits[0]
        self._bits[0] = Index(code.value(f"and i64 {bits.name}, {(bits - 1).name}"))
        code.declare("i64", "@llvm.cttz.i64", "i64, i1")
        return Index(code.value(f"call i64 @llvm.cttz.i64(i64 {bits.name}, i1 true)"))

    def add(self, lanes: Mask) -> "LaneSet":
        """Add the lanes of a mask, and return those that are new."""
        code = current()
        before = self._bits[0].name
        after = self._bits[0] = Index(code.value(f"or i64 {before}, {_bits_of(lanes).name}"))
        added = LaneSet(False)
        added._bits[0] = Index(code.value(f"xor i64 {before}, {after.name}"))
        return added

    def drain(self) -> Iterator[Index]:
        """Take out one lane after another, as a `staged.loop`."""
        with repeat() as turns:
            turns.leave_if(self.is_empty())
            yield self.pop()


def _bits_of(mask: Mask) -> Index:
    code = current()
    bits = code.value(f"bitcast {MASK} {mask.name} to i{LANES}")
    return Index(code.value(f"zext i{LANES} {bits} to i64"))


def each_lane(mask: Mask | bool) -> Iterator[Index]:
    """Run the body of a `for` statement for each lane of a mask, as a `staged.loop`."""
    return LaneSet(mask).drain()


def spread(index: Index) -> Vector:
    """Return a whole number as a float32 in every lane."""
    code = current()
    number = code.value(f"sitofp i64 {index.name} to float")
    return Vector(code.repeated(number, "float"), SINGLE)


def index_in(numbers: Number, lane: Index) -> Index:
    """Return one lane's number, which must be whole."""
    code = current()
    number = code.value(f"extractelement {SINGLE} {name_as(numbers, SINGLE)}, i64 {lane.name}")
    return Index(code.value(f"fptosi float {number} to i64"))


def largest(numbers: Number) -> Index:
    """Return the largest of the lanes' numbers, which must all be whole and not negative."""
    code = current()
    whole = code.value(f"fptosi {SINGLE} {name_as(numbers, SINGLE)} to {_WHOLE}")
    function = f"@llvm.vector.reduce.umax.v{LANES}i32"
    code.declare("i32", function, _WHOLE)
    number = code.value(f"call i32 {function}({_WHOLE} {whole})")
    return Index(code.value(f"zext i32 {number} to i64"))


def equal(numbers: Number, others: Number) -> Mask:
    """Return where two float32 vectors are equal."""
    names = f"{name_as(numbers, SINGLE)}, {name_as(others, SINGLE)}"
    return Mask(current().value(f"fcmp oeq {SINGLE} {names}"))
