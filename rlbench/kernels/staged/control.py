"""Memory, branches and loops in staged code.

Python's own `if` and `for` run while the code is written, and leave no trace in it. The ones here
run in the compiled function. A value that is made inside one cannot be used after it: keep it in a
`Variable` or in `Memory`.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from rlbench.kernels.staged.code import DOUBLE, MASK, SINGLE, current
from rlbench.kernels.staged.values import (
    Flag,
    Index,
    Mask,
    Number,
    Vector,
    index_name,
    mask_name,
    name_as,
)


def kind_of(dtype: DTypeLike) -> str:
    """Return the kind of vector that holds float32 or float64."""
    return {4: SINGLE, 8: DOUBLE}[np.dtype(dtype).itemsize]


class Memory:
    """Vectors that lie one after another, to read and write by their index. Nothing is checked."""

    def __init__(self, address: str, kind: str, stride: str) -> None:
        """`stride` is a type as large as the step from one vector to the next."""
        self.address = address
        self._kind = kind
        self._stride = stride

    @classmethod
    def scratch(cls, size: int, dtype: DTypeLike = np.float32) -> Self:
        """Return room for so many vectors on the stack, which a loop's counter can index."""
        kind = kind_of(dtype)
        return cls(current().slot(f"[{size} x {kind}]"), kind, kind)

    def at(self, index: Index | int) -> "Memory":
        """Return the memory that begins with this vector."""
        offset = f"{self._stride}, ptr {self.address}, i64 {index_name(index)}"
        return Memory(current().value(f"getelementptr inbounds {offset}"), self._kind, self._stride)

    def of_lane(self, lane: Index) -> "Memory":
        """Return the memory in which each float32 vector begins with this lane's number."""
        offset = f"getelementptr inbounds float, ptr {self.address}, i64 {lane.name}"
        return Memory(current().value(offset), self._kind, self._stride)

    def __getitem__(self, index: Index | int) -> Vector:
        address = self.at(index).address
        return Vector(current().value(f"load {self._kind}, ptr {address}, align 4"), self._kind)

    def __setitem__(self, index: Index | int, number: Number) -> None:
        address = self.at(index).address
        current().do(f"store {self._kind} {name_as(number, self._kind)}, ptr {address}, align 4")

    def repeated(self, offset: Index | int) -> Vector:
        """Return one number in every lane. The offset counts numbers, not vectors."""
        code = current()
        scalar = "float" if self._kind == SINGLE else "double"
        place = f"getelementptr inbounds {scalar}, ptr {self.address}, i64 {index_name(offset)}"
        number = code.value(f"load {scalar}, ptr {code.value(place)}")
        return Vector(code.repeated(number, scalar), self._kind)

    def read(self, count: int) -> np.ndarray:
        """Return the first vectors, as a NumPy array of objects."""
        return np.array([self[index] for index in range(count)], dtype=object)

    def write(self, numbers: Any) -> None:
        """Write some numbers to the first vectors."""
        for index, number in enumerate(numbers):
            self[index] = number


class Integers:
    """An array of int64 that a function was given."""

    def __init__(self, address: str) -> None:
        self._address = address

    def __getitem__(self, index: Index | int) -> Index:
        code = current()
        place = f"getelementptr inbounds i64, ptr {self._address}, i64 {index_name(index)}"
        return Index(code.value(f"load i64, ptr {code.value(place)}"))


class Variable:
    """A number, a mask or a NumPy array of either, which branches and loops can change."""

    def __init__(
        self, initial: Any, dtype: DTypeLike = np.float32, in_memory: bool = False
    ) -> None:
        """`dtype` is `bool` for masks.

        `in_memory` keeps the compiler from holding it in registers. That is quicker for a value
        that lives through much code which seldom touches it.
        """
        self._access = "volatile " if in_memory else ""
        self._shape = np.shape(initial)
        self._kind = MASK if np.dtype(dtype) == bool else kind_of(dtype)
        self._slots = [current().slot(self._kind) for _ in range(np.size(initial))]
        self.set(initial)

    def set(self, values: Any) -> None:
        """Hold these values from here on."""
        for slot, value in zip(self._slots, np.ravel(values), strict=True):
            name = mask_name(value) if self._kind == MASK else name_as(value, self._kind)
            current().do(f"store {self._access}{self._kind} {name}, ptr {slot}")

    def get(self) -> Any:
        """Return the values that it holds here, in the shape of its first ones."""
        load = f"load {self._access}{self._kind}"
        names = [current().value(f"{load}, ptr {slot}") for slot in self._slots]
        values = [Mask(name) if self._kind == MASK else Vector(name, self._kind) for name in names]
        return np.array(values, dtype=object).reshape(self._shape)[()]


class Kept:
    """Float32 numbers from inside a branch or a loop, for code that runs only if that has run.

    Those that are known while the code is written stay known, so that zeros still fold away.
    """

    def __init__(self, numbers: Any) -> None:
        self._numbers = np.array(numbers, dtype=object)
        self._is_staged = np.vectorize(isinstance, otypes=[bool])(self._numbers, Vector)
        self._variable = Variable(self._numbers[self._is_staged], in_memory=True)

    def set(self, numbers: np.ndarray) -> None:
        """Hold other numbers, of which the known ones must be the same."""
        self._variable.set(numbers[self._is_staged])

    def get(self) -> Any:
        """Return the numbers, in their shape."""
        numbers = self._numbers.copy()
        numbers[self._is_staged] = self._variable.get()
        return numbers[()]


@contextlib.contextmanager
def when(flag: Flag) -> Iterator[None]:
    """Run a block only if the flag holds."""
    code = current()
    inside = code.label()
    after = code.label()
    code.do(f"br i1 {flag.name}, label %{inside}, label %{after}")
    code.enter(inside)
    yield
    code.do(f"br label %{after}")
    code.enter(after)


class Repetition:
    """A loop that is being written."""

    def __init__(self, index: Index, end: str) -> None:
        self.index = index  # how many times its block has run before
        self._end = end

    def leave_if(self, flag: Flag) -> None:
        """End the loop here if the flag holds."""
        code = current()
        onwards = code.label()
        code.do(f"br i1 {flag.name}, label %{self._end}, label %{onwards}")
        code.enter(onwards)


@contextlib.contextmanager
def repeat(most: Index | int | None = None) -> Iterator[Repetition]:
    """Run a block so many times, or until it leaves."""
    code = current()
    counter = code.slot("i64")
    head = code.label()
    end = code.label()
    code.do(f"store i64 0, ptr {counter}")
    code.do(f"br label %{head}")
    code.enter(head)
    repetition = Repetition(Index(code.value(f"load i64, ptr {counter}")), end)
    if most is not None:
        repetition.leave_if(~(repetition.index < most))
    yield repetition
    code.do(f"store i64 {(repetition.index + 1).name}, ptr {counter}")
    code.do(f"br label %{head}")
    code.enter(end)


def loop(count: Index | int) -> Iterator[Index]:
    """Run the body of a `for` statement so many times. Python runs it once, and must not break."""
    with repeat(count) as repetition:
        yield repetition.index
