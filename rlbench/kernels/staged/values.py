"""The values of staged code, and their arithmetic.

A product that is added to something becomes one fused multiply-add. That is decided here, and the
compiler may change no rounding, so a lane's result depends on its own numbers alone.

The functions at the end also take plain numbers and NumPy arrays of them.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, NoReturn, cast

import numpy as np

from rlbench.kernels import simd, trig
from rlbench.kernels.staged.code import DOUBLE, LANES, MASK, SINGLE, current

Number = Any  # a `Vector`, or a float that is known while the code is written


class _Value:
    """The result of an instruction."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __bool__(self) -> NoReturn:
        raise TypeError("A staged value is not known yet. Use staged.select or staged.when.")


class Flag(_Value):
    """One truth value for the whole pack, on which code can branch."""

    def __and__(self, other: "Flag") -> "Flag":
        return Flag(current().value(f"and i1 {self.name}, {other.name}"))

    def __or__(self, other: "Flag") -> "Flag":
        return Flag(current().value(f"or i1 {self.name}, {other.name}"))

    def __invert__(self) -> "Flag":
        return Flag(current().value(f"xor i1 {self.name}, true"))


class Index(_Value):
    """One whole number for the whole pack, such as a loop's counter."""

    def __add__(self, other: "Index | int") -> "Index":
        return Index(self._with("add", other))

    def __sub__(self, other: "Index | int") -> "Index":
        return Index(self._with("sub", other))

    def __mul__(self, other: "Index | int") -> "Index":
        return Index(self._with("mul", other))

    def __floordiv__(self, other: "Index | int") -> "Index":
        return Index(self._with("udiv", other))

    def __mod__(self, other: "Index | int") -> "Index":
        return Index(self._with("urem", other))

    def __lt__(self, other: "Index | int") -> Flag:
        return Flag(self._with("icmp slt", other))

    __radd__ = __add__
    __rmul__ = __mul__

    def _with(self, operation: str, other: "Index | int") -> str:
        return current().value(f"{operation} i64 {self.name}, {index_name(other)}")


def index_name(index: Index | int) -> str:
    """Return a whole number as an instruction names it."""
    return index.name if isinstance(index, Index) else str(int(index))


class Mask(_Value):
    """One truth value in each lane."""

    def __and__(self, other: "Mask | bool") -> Any:
        if not isinstance(other, Mask):
            return self if other else False
        return Mask(current().value(f"and {MASK} {self.name}, {other.name}"))

    def __or__(self, other: "Mask | bool") -> Any:
        if not isinstance(other, Mask):
            return True if other else self
        return Mask(current().value(f"or {MASK} {self.name}, {other.name}"))

    def __xor__(self, other: "Mask | bool") -> "Mask":
        return Mask(current().value(f"xor {MASK} {self.name}, {mask_name(other)}"))

    def __invert__(self) -> "Mask":
        return self ^ True

    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def any(self) -> Flag:
        """Return whether it holds in some lane."""
        bits = current().value(f"bitcast {MASK} {self.name} to i{LANES}")
        return Flag(current().value(f"icmp ne i{LANES} {bits}, 0"))


def mask_name(mask: Mask | bool) -> str:
    """Return a mask as an instruction names it."""
    if isinstance(mask, Mask):
        return mask.name
    return f"<{','.join([f'i1 {int(mask)}'] * current().width)}>"


def first_lanes(count: Index) -> Mask:
    """Return the mask of the first `count` lanes."""
    code = current()
    whole = f"<{LANES} x i64>"
    left = count - Index(code.first_lane)
    counts = code.repeated(left.name, "i64")
    places = ",".join(f"i64 {lane}" for lane in range(code.width))
    return Mask(code.value(f"icmp sgt {whole} {counts}, <{places}>"))


def _elementwise(method: Callable[["Vector", Any], Any]) -> Callable[["Vector", Any], Any]:
    """Leave an operation with a NumPy array to NumPy, which takes its elements in turn."""

    @functools.wraps(method)
    def checked(self: "Vector", other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else method(self, other)

    return checked


class Vector(_Value):
    """A float32 or a float64 in each lane. An operation on both kinds gives float64."""

    __slots__ = ("factors", "kind")

    def __init__(self, name: str, kind: str, factors: tuple[Number, Number] | None = None) -> None:
        self.name = name
        self.kind = kind
        self.factors = factors  # if it is a product

    @_elementwise
    def __add__(self, other: Number) -> Number:
        if _is(other, 0):
            return self
        for product, addend in ((other, self), (self, other)):
            if isinstance(product, Vector) and product.factors:
                kind, names = _operands(*product.factors, addend)
                return Vector(current().intrinsic("fmuladd", kind, *names), kind)
        return _binary("fadd", self, other)

    @_elementwise
    def __mul__(self, other: Number) -> Number:
        if _is(other, 0):
            return 0.0
        if _is(other, 1):
            return self
        if _is(other, -1):
            return -self
        product = _binary("fmul", self, other)
        product.factors = (self, other)
        return product

    def __neg__(self) -> "Vector":
        factors = self.factors and (self.factors[0], -self.factors[1])
        return Vector(current().value(f"fneg {self.kind} {self.name}"), self.kind, factors)

    @_elementwise
    def __sub__(self, other: Number) -> Number:
        return self + -other

    @_elementwise
    def __rsub__(self, other: Number) -> Number:
        return -self + other

    @_elementwise
    def __truediv__(self, other: Number) -> Number:
        return _binary("fdiv", self, other) if isinstance(other, Vector) else self * (1 / other)

    @_elementwise
    def __rtruediv__(self, other: Number) -> Number:
        return 0.0 if _is(other, 0) else _binary("fdiv", other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> Number:
        return functools.reduce(operator.mul, [self] * operator.index(exponent), 1.0)

    def __abs__(self) -> "Vector":
        return self._through("fabs")

    def __floor__(self) -> "Vector":
        return self._through("floor")

    def sqrt(self) -> "Vector":
        """Return the square root. `np.sqrt` calls this."""
        return self._through("sqrt")

    def __lt__(self, other: Number) -> Mask:
        return self._compared("olt", other)

    def __le__(self, other: Number) -> Mask:
        return self._compared("ole", other)

    def __gt__(self, other: Number) -> Mask:
        return self._compared("ogt", other)

    def __ge__(self, other: Number) -> Mask:
        return self._compared("oge", other)

    def _through(self, function: str) -> "Vector":
        return Vector(current().intrinsic(function, self.kind, self.name), self.kind)

    def _compared(self, test: str, other: Number) -> Mask:
        kind, (first, second) = _operands(self, other)
        return Mask(current().value(f"fcmp {test} {kind} {first}, {second}"))


def _is(number: Number, known: int) -> bool:
    return not isinstance(number, _Value) and number == known


def name_as(number: Number | Mask, kind: str) -> str:
    """Return the name of a number as a vector of this kind. A mask becomes 0 or 1."""
    code = current()
    if isinstance(number, Mask):
        return code.value(f"uitofp {MASK} {number.name} to {kind}")
    if not isinstance(number, Vector):
        return code.constant(number, kind)
    if number.kind == kind:
        return number.name
    conversion = "fpext" if kind == DOUBLE else "fptrunc"
    return code.value(f"{conversion} {number.kind} {number.name} to {kind}")


def _operands(*numbers: Number) -> tuple[str, list[str]]:
    """Return the widest kind among some numbers, and their names as vectors of that kind."""
    is_double = any(isinstance(number, Vector) and number.kind == DOUBLE for number in numbers)
    kind = DOUBLE if is_double else SINGLE
    return kind, [name_as(number, kind) for number in numbers]


def _binary(operation: str, first: Number, second: Number) -> Vector:
    kind, names = _operands(first, second)
    return Vector(current().value(f"{operation} {kind} {names[0]}, {names[1]}"), kind)


def select(mask: Any, chosen: Number, otherwise: Number) -> Number:
    """Return `chosen` where the mask holds, and else `otherwise`. Two floats give float32."""
    if isinstance(mask, np.ndarray):
        return np.where(mask, chosen, otherwise)
    if not isinstance(mask, Mask):
        return chosen if mask else otherwise
    kind, (first, second) = _operands(chosen, otherwise)
    instruction = f"select {MASK} {mask.name}, {kind} {first}, {kind} {second}"
    return Vector(current().value(instruction), kind)


def minimum(number: Number, other: Number) -> Number:
    """Return the smaller. A NaN in the first comes through."""
    return select(other < number, other, number)


def maximum(number: Number, other: Number) -> Number:
    """Return the larger. A NaN in the first comes through."""
    return select(other > number, other, number)


def clip(number: Number, low: Number, high: Number) -> Number:
    """Return the nearest number between two bounds."""
    return minimum(maximum(number, low), high)


def floor(number: Number) -> Number:
    """Return the nearest whole number that is not larger."""
    return np.floor(number)


def sqrt(number: Number) -> Number:
    """Return the square root."""
    return np.sqrt(number)


def sincos(angle: Number) -> tuple[Number, Number]:
    """Return the sine and the cosine, by the series of `kernels/trig.py` for a vector."""
    if not isinstance(angle, Vector):
        return np.sin(angle), np.cos(angle)
    series = trig.sincos if angle.kind == DOUBLE else trig.sincos32
    both: tuple[Number, Number] = cast(Any, series).py_func(angle)
    return both


def tanh(x: Vector) -> Number:
    """Return the bits of `simd.tanh`."""
    x = clip(x, -simd.TANH_REACH, simd.TANH_REACH)
    square = x * x
    square.factors = None  # It is rounded before anything is added to it.
    return clip(cast(Any, simd.lambert).py_func(x, square), -1.0, 1.0)
