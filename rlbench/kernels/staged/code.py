"""The text of the LLVM function that is being written."""

import contextlib
import contextvars
import itertools
import struct
from collections.abc import Iterator

import numpy as np

LANES = "#"  # stands for a vector's width, until the text is finished
SINGLE = f"<{LANES} x float>"
DOUBLE = f"<{LANES} x double>"
MASK = f"<{LANES} x i1>"

_current: contextvars.ContextVar["Code"] = contextvars.ContextVar("code")


class Code:
    """A function of a table's address and a count, as every `Call` is."""

    def __init__(self, width: int) -> None:
        self.width = width  # how many of a pack's lanes it works on at a time
        self.first_lane = "0"  # the name of the place in the pack where those begin
        self._declarations: dict[str, str] = {}
        self._entry: list[str] = []  # constants and stack slots, which every block can use
        self._body: list[str] = []
        self._constants: dict[tuple[str, str], str] = {}
        self._numbers = itertools.count()

    def value(self, instruction: str) -> str:
        """Write an instruction, and return the name of its result."""
        name = f"%v{next(self._numbers)}"
        self._body.append(f"{name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        """Write an instruction that has no result."""
        self._body.append(instruction)

    def label(self) -> str:
        """Return a name for a block."""
        return f"b{next(self._numbers)}"

    def enter(self, label: str) -> None:
        """Go on in a new block. The last one must have ended in a branch."""
        self._body.append(f"{label}:")

    def slot(self, kind: str) -> str:
        """Return the address of a new place on the stack."""
        name = f"%s{next(self._numbers)}"
        self._entry.append(f"{name} = alloca {kind}, align 64")
        return name

    def constant(self, number: float, kind: str) -> str:
        """Return the name of a vector that has this number in every lane."""
        rounded = float(np.float32(number)) if kind == SINGLE else float(number)
        digits = "0x" + struct.pack(">d", rounded).hex()
        if (digits, kind) not in self._constants:
            name = self._constants[digits, kind] = f"%c{next(self._numbers)}"
            element = f"{'float' if kind == SINGLE else 'double'} {digits}"
            self._entry.append(
                f"{name} = bitcast {kind} <{','.join([element] * self.width)}> to {kind}"
            )
        return self._constants[digits, kind]

    def repeated(self, name: str, scalar: str) -> str:
        """Return the name of a vector that has this scalar in every lane."""
        kind = f"<{LANES} x {scalar}>"
        one = self.value(f"insertelement {kind} poison, {scalar} {name}, i32 0")
        order = f"<{LANES} x i32> zeroinitializer"
        return self.value(f"shufflevector {kind} {one}, {kind} poison, {order}")

    def declare(self, result: str, function: str, operands: str) -> None:
        """Let the code call one of LLVM's functions, with results and operands of these kinds."""
        self._declarations[function] = f"declare {result} {function}({operands})"

    def intrinsic(self, name: str, kind: str, *operands: str) -> str:
        """Call one of LLVM's functions of vectors, and return the name of its result."""
        function = f"@llvm.{name}.v{LANES}f{32 if kind == SINGLE else 64}"
        self.declare(kind, function, ", ".join([kind] * len(operands)))
        listed = ", ".join(f"{kind} {operand}" for operand in operands)
        return self.value(f"call {kind} {function}({listed})")

    def module(self, name: str) -> str:
        """Return the finished text."""
        head = f"define void @{name}(ptr %table, i64 %count) nounwind {{"
        lines = [*self._declarations.values(), head, *self._entry, *self._body, "ret void", "}"]
        return "\n".join(lines).replace(LANES, str(self.width))


def current() -> Code:
    """Return the function that is being written."""
    return _current.get()


@contextlib.contextmanager
def writing(width: int) -> Iterator[Code]:
    """Begin a function, to which the operations on vectors add."""
    code = Code(width)
    token = _current.set(code)
    try:
        yield code
    finally:
        _current.reset(token)
