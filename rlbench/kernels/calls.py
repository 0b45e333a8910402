"""Compiled functions that kernels can call without having been compiled together.

A `Call` is a function's address and a table of its arguments. So the rollout loop, a simulator and
a policy are each compiled once, and any pair of them runs at once.

The arguments of a `@callback` are one named tuple, whose fields are `int`, `float`, further such
tuples, or arrays that are annotated with their type and number of axes:

    class Scaled(NamedTuple):
        values: Floats
        factor: float

    @callback
    def scale(table, count):
        own = unpack(table, Scaled)
        for i in range(count):
            own.values[i] *= own.factor

    scale.bind(Scaled(values, 2.0))(len(values))

A callback cannot allocate or raise.
"""

import array
import ctypes
import functools
import struct
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.np.arrayobj import populate_array

from rlbench.kernels import jit, simd

Floats = Annotated[np.ndarray, np.float32, 1]
Floats2 = Annotated[np.ndarray, np.float32, 2]
Floats3 = Annotated[np.ndarray, np.float32, 3]
Doubles = Annotated[np.ndarray, np.float64, 1]
Doubles2 = Annotated[np.ndarray, np.float64, 2]
Doubles3 = Annotated[np.ndarray, np.float64, 3]
Ints = Annotated[np.ndarray, np.int64, 1]
Ints2 = Annotated[np.ndarray, np.int64, 2]
Bytes2 = Annotated[np.ndarray, np.uint8, 2]

Table = Any  # the address of a callback's arguments

_WORD = ir.IntType(64)
_NO_BYTES = ctypes.c_char * 0
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class Address(NamedTuple):
    """A `Call` as a kernel takes it, to pass to `call`."""

    function: int
    table: int


class Call:
    """A compiled function with its arguments, which it keeps alive. It takes one more, a count."""

    def __init__(self, function: int, words: Sequence[int], arguments: object) -> None:
        self._table = array.array("q", words)
        self._arguments = arguments
        self._function = _PROTOTYPE(function)
        self.address = Address(function, self._table.buffer_info()[0])

    def __call__(self, count: int) -> None:
        self._function(self.address.table, count)


class Callback:
    """A function of a table and a count, which is compiled when it is first bound."""

    def __init__(self, function: Callable[[Table, int], None]) -> None:
        self._function = function
        self._digest = jit.module_digest(function)

    def bind(self, arguments: tuple[Any, ...], *owners: object) -> Call:
        """Return the call with these arguments. It keeps the `owners` of any addresses alive."""
        words: list[int] = []
        _write(arguments, words)
        return Call(self._compiled.address, words, (arguments, owners))

    @functools.cached_property
    def _compiled(self) -> Any:
        signature = types.void(types.int64, types.int64)
        options: Any = {"error_model": "numpy", "_nrt": False}
        with jit.caching(self._digest) as cache:
            return numba.cfunc(signature, cache=cache, **options)(self._function)


callback = Callback


class _Array(NamedTuple):
    """What an annotation says of an array."""

    dtype: np.dtype
    axes: int


@functools.cache
def _fields(record: type) -> dict[str, Any]:
    """Return the kind of each field of a named tuple: an `_Array`, or a class."""
    kinds = {}
    for name, hint in typing.get_type_hints(record, include_extras=True).items():
        details = getattr(hint, "__metadata__", None)
        kinds[name] = _Array(np.dtype(details[0]), details[1]) if details else hint
    return kinds


def _address(numbers: np.ndarray) -> int:
    """Return where a contiguous array begins. Its `ctypes` takes three times as long."""
    if not numbers.flags.writeable:
        return int(numbers.ctypes.data)
    return ctypes.addressof(_NO_BYTES.from_buffer(numbers))  # type: ignore[arg-type]


def _write(arguments: tuple[Any, ...], words: list[int]) -> None:
    """Add to a table. An array is its address and then its shape, and a float is its bits."""
    for (name, kind), value in zip(_fields(type(arguments)).items(), arguments, strict=True):
        if type(kind) is _Array:
            if (value.dtype, value.ndim) != kind or not value.flags.c_contiguous:
                raise TypeError(f"{name} must be a contiguous array with {kind}.")
            words.append(_address(value))
            words += value.shape
        elif kind is float:
            words += struct.unpack("q", struct.pack("d", value))
        elif kind in (int, bool):
            words.append(int(value))
        else:
            _write(value, words)


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, _Array):
        return types.Array(numba.from_dtype(kind.dtype), kind.axes, "C")
    if kind in (int, bool, float):
        return {int: types.int64, bool: types.boolean, float: types.float64}[kind]
    return types.BaseTuple.from_types([_numba_type(part) for part in _fields(kind).values()], kind)


def _read(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """Emit the code that makes a value of a Numba type from the table's next words."""
    if isinstance(kind, types.BaseTuple):
        parts = [_read(context, builder, part, words) for part in cast(Any, kind)]
        return context.make_tuple(builder, kind, parts)
    if kind == types.boolean:
        return builder.icmp_signed("!=", next(words), _WORD(0))
    if not isinstance(kind, types.Array):
        return builder.bitcast(next(words), context.get_value_type(kind))

    view = context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(words), view.data.type)
    shape = [next(words) for _ in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    populate_array(view, data, shape, strides, strides[-1], meminfo=None)
    return view._getvalue()


@simd.intrinsic
def unpack(_: Any, table: Any, record: Any) -> Any:
    """Return a callback's arguments, given its table and their class."""
    kind = _numba_type(record.instance_class)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.inttoptr(values[0], _WORD.as_pointer())
        words = (builder.load(builder.gep(first, [_WORD(i)])) for i in range(2**20))
        return _read(context, builder, kind, words)

    return kind(types.int64, record), emit


@simd.intrinsic
def call(_: Any, address: Any, count: Any) -> Any:
    """Run the `Call` with this `Address`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = ir.FunctionType(ir.VoidType(), [_WORD, _WORD]).as_pointer()
        function = builder.inttoptr(builder.extract_value(values[0], 0), pointer)
        builder.call(function, [builder.extract_value(values[0], 1), values[1]])

    return types.void(address, types.int64), emit
