"""A vector of 16 float32 numbers for Numba kernels.

Numba's own vectoriser gives up on short rows and never keeps a tile of sums in registers. With this
type a kernel says what is parallel, and LLVM maps it to whatever the CPU has (AVX-512, AVX2, NEON).
Vectors support `+ - * /`, `min`, `max`, `abs` and `math.sqrt`, also with scalars, so one function
can serve both. A comparison gives a mask, and masks support `&` and `|`. Offsets count elements in
memory from an array's first, and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from rlbench.kernels.jit import inline

WIDTH = 16
# Whether eight sums fit in the registers. Elsewhere kernels take four at a time, for the same bits.
ROOMY = bool(binding.get_host_cpu_features().get("avx512f"))
TANH_REACH = 6.5  # Beyond this, `tanh` is 1.
Vector = Any
intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers leave out the first argument

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)
_FUSE = ("contract",)  # lets a * b + c become one instruction


class _VectorType(types.Type):
    """The vector as Numba's type system knows it."""

    def __init__(self) -> None:
        super().__init__(name="rlbench.Vector")


_VECTOR = _VectorType()
VECTOR_TYPE = _VECTOR  # for other modules' intrinsics


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """The vector as LLVM holds it."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def padded(size: int) -> int:
    """The next multiple of the vector width."""
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Float32 that begin on a cache line. A vector load across two lines costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + WIDTH, dtype=np.float32)
    start = -buffer.ctypes.data // 4 % WIDTH
    return buffer[start : start + size].reshape(shape)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with scalars repeated in every element."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != _VECTOR:
            scalar = context.cast(builder, value, kind, types.float32)
            value = builder.insert_element(_FLOATS(None), scalar, _INT(0))
            value = _shuffle(builder, value, value, [0] * WIDTH)
        vectors.append(value)
    return vectors


@extending.lower_cast(types.Number, _VectorType)
def _repeat(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    """Lets a kernel assign a scalar to a field that holds a vector."""
    return _operands(context, builder, _VECTOR(kind), [value])[0]


def _unary(emit: Callable[..., Any]) -> Any:
    def declare(_: Any, a: Any) -> Any:
        return _VECTOR(a), lambda c, b, s, v: emit(b, *_operands(c, b, s, v))

    return intrinsic(declare)


def _binary(emit: Callable[..., Any]) -> Any:
    def declare(_: Any, x: Any, y: Any) -> Any:
        return _VECTOR(x, y), lambda c, b, s, v: emit(b, *_operands(c, b, s, v))

    return intrinsic(declare)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, [value])

    return emit


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    operation = _binary(emit)

    def choose(x: Any, y: Any) -> Any:
        return (lambda x, y: operation(x, y)) if _VECTOR in (x, y) else None

    overload(symbol, strict=False, jit_options={"forceinline": True})(choose)


for _symbol in (operator.add, operator.iadd):
    _define(_symbol, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_define(operator.sub, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_define(operator.mul, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_define(operator.truediv, lambda b, x, y: b.fdiv(x, y))

splat = _unary(lambda _, x: x)
floor = _unary(_llvm("floor"))
absolute = _unary(_llvm("fabs"))
# A NaN in the first argument comes through.
minimum = _binary(lambda b, x, y: b.select(b.fcmp_ordered("<", y, x), y, x))
maximum = _binary(lambda b, x, y: b.select(b.fcmp_ordered(">", y, x), y, x))

_define(operator.isub, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_define(operator.imul, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_define(min, lambda b, x, y: b.select(b.fcmp_ordered("<", y, x), y, x))
_define(max, lambda b, x, y: b.select(b.fcmp_ordered(">", y, x), y, x))


def _define_unary(symbol: Callable[..., Any], operation: Any) -> None:
    def choose(x: Any) -> Any:
        return (lambda x: operation(x)) if x == _VECTOR else None

    overload(symbol, strict=False, jit_options={"forceinline": True})(choose)


_define_unary(abs, absolute)
_define_unary(math.sqrt, _unary(_llvm("sqrt")))
_define_unary(operator.neg, _unary(lambda b, x: b.fneg(x)))


class _MaskType(types.Type):
    """One truth value for each element of a vector."""

    def __init__(self) -> None:
        super().__init__(name="rlbench.Mask")


_MASK = _MaskType()


@register_model(_MaskType)
class _MaskModel(models.PrimitiveModel):
    """A mask in a register."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.IntType(1), WIDTH))


def _define_test(symbol: Callable[..., Any], operand: Any, emit: Callable[..., Any]) -> None:
    @intrinsic
    def test(_: Any, x: Any, y: Any) -> Any:
        if operand == _MASK:
            return _MASK(x, y), lambda c, b, s, v: emit(b, *v)
        return _MASK(x, y), lambda c, b, s, v: emit(b, *_operands(c, b, s, v))

    def choose(x: Any, y: Any) -> Any:
        return (lambda x, y: test(x, y)) if operand in (x, y) else None

    overload(symbol, strict=False, jit_options={"forceinline": True})(choose)


_define_test(operator.le, _VECTOR, lambda b, x, y: b.fcmp_ordered("<=", x, y))
_define_test(operator.lt, _VECTOR, lambda b, x, y: b.fcmp_ordered("<", x, y))
_define_test(operator.ge, _VECTOR, lambda b, x, y: b.fcmp_ordered(">=", x, y))
_define_test(operator.gt, _VECTOR, lambda b, x, y: b.fcmp_ordered(">", x, y))
_define_test(operator.and_, _MASK, lambda b, x, y: b.and_(x, y))
_define_test(operator.or_, _MASK, lambda b, x, y: b.or_(x, y))


@intrinsic
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where the mask holds. With a plain truth value, it picks between two float32."""
    kind = _VECTOR if mask == _MASK else types.float32

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if mask != _MASK:
            return builder.select(*values)
        options = _operands(context, builder, _VECTOR(chosen, otherwise), values[1:])
        return builder.select(values[0], *options)

    return (kind(mask, chosen, otherwise) if mask == _MASK else kind(mask, kind, kind)), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, whose lowest bit is the first element's."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_MASK), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's elements, half onto half, so that it is the same on every CPU."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, size = values[0], WIDTH
        while size := size // 2:
            halves = (list(range(start, start + size)) for start in (0, size))
            value = builder.fadd(*(_shuffle(builder, value, value, half) for half in halves))
        return builder.extract_element(value, _INT(0))

    return types.float32(_VECTOR), emit


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointee.as_pointer())


def _holds(array: Any, dtype: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == dtype


def _to_bytes(builder: Any, vector: Any) -> Any:
    rounded = builder.fadd(vector, _FLOATS([0.5] * WIDTH))
    integers = builder.fptosi(rounded, ir.VectorType(_INT, WIDTH))
    return builder.trunc(integers, ir.VectorType(ir.IntType(8), WIDTH))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _FLOATS), align=4)

    return (_VECTOR(array, types.intp), emit) if _holds(array, types.float32) else None


@intrinsic
def load_repeated(_: Any, array: Any, offset: Any) -> Any:
    """One number of a float32 array, in every element."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = builder.load(_address(context, builder, signature, values, ir.FloatType()))
        return _operands(context, builder, _VECTOR(types.float32), [scalar])[0]

    return (_VECTOR(array, types.intp), emit) if _holds(array, types.float32) else None


@intrinsic
def load_one(_: Any, array: Any, offset: Any) -> Any:
    """One number of a float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, ir.FloatType()))

    return (types.float32(array, types.intp), emit) if _holds(array, types.float32) else None


@intrinsic
def store_one(_: Any, array: Any, offset: Any, number: Any) -> Any:
    """Write one number to a float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, ir.FloatType()))

    fits = _holds(array, types.float32)
    return (types.void(array, types.intp, types.float32), emit) if fits else None


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write to a float32 array, or round numbers in [0, 255] into a uint8 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _to_bytes(builder, values[2]) if array.dtype == types.uint8 else values[2]
        builder.store(value, _address(context, builder, signature, values, value.type), align=1)

    fits = _holds(array, types.float32) or _holds(array, types.uint8)
    return (types.void(array, types.intp, _VECTOR), emit) if fits else None


@intrinsic
def store_rgb(_: Any, array: Any, offset: Any, red: Any, green: Any, blue: Any) -> Any:
    """Write 16 pixels as 48 interleaved bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        r, g, b = (_to_bytes(builder, value) for value in values[2:])
        both = list(range(2 * WIDTH))
        order = [channel * WIDTH + pixel for pixel in range(WIDTH) for channel in range(3)]
        value = _shuffle(
            builder, _shuffle(builder, r, g, both), _shuffle(builder, b, b, both), order
        )
        builder.store(value, _address(context, builder, signature, values, value.type), align=1)

    signature = types.void(array, types.intp, _VECTOR, _VECTOR, _VECTOR)
    return (signature, emit) if _holds(array, types.uint8) else None


@inline
def clip(x: Vector, low: float, high: float) -> Vector:
    return minimum(maximum(x, low), high)


@inline
def lambert(x: Vector, s: Vector) -> Vector:
    """Lambert's continued fraction for tanh x to nine terms, given s = x²."""
    above = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    below = (((s * 45.0 + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * above / below


@inline
def tanh(x: Vector) -> Vector:
    """Within 1e-5 of tanh everywhere."""
    x = clip(x, -TANH_REACH, TANH_REACH)
    return clip(lambert(x, x * x), -1.0, 1.0)


@inline
def sigmoid(x: Vector) -> Vector:
    return tanh(x * 0.5) * 0.5 + 0.5


Rows = tuple[int, int, int, int]


@inline
def tile(
    a: Any,
    rows: tuple[Rows, Rows],
    a_step: int,
    b: Any,
    columns: tuple[int, int],
    b_step: int,
    depth: int,
) -> tuple[tuple[Vector, ...], tuple[Vector, ...]]:
    """Two blocks of a matrix product, each four rows by one vector.

    `rows` and `columns` are where each block starts in `a` and `b`, and the steps lead to the next
    term. The blocks share either their rows or their columns, which are then loaded once.
    """
    first = second = (splat(0.0), splat(0.0), splat(0.0), splat(0.0))
    for i in range(depth):
        first = _add_terms(first, a, rows[0], i * a_step, load(b, columns[0] + i * b_step))
        if ROOMY:
            second = _add_terms(second, a, rows[1], i * a_step, load(b, columns[1] + i * b_step))
    if not ROOMY:
        for i in range(depth):
            second = _add_terms(second, a, rows[1], i * a_step, load(b, columns[1] + i * b_step))
    return first, second


@inline
def _add_terms(sums: Any, a: Any, rows: Rows, offset: int, weights: Vector) -> Any:
    return (
        sums[0] + load_repeated(a, rows[0] + offset) * weights,
        sums[1] + load_repeated(a, rows[1] + offset) * weights,
        sums[2] + load_repeated(a, rows[2] + offset) * weights,
        sums[3] + load_repeated(a, rows[3] + offset) * weights,
    )
