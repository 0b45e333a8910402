"""Nested records for kernels: one at a time, or 16 side by side in a pack.

A reference is a bare pointer into a NumPy structured array, through which a kernel reads and writes
fields by name, as in `world.bodies[2].velocity.x`. Nothing is counted or bounds-checked.

A pack holds 16 records with each field's 16 values adjacent, so its fields are vectors, and the
same function can work on one record or on a pack. `seat` refers to one of a pack's records.
Every field of a packed record must be 4 bytes wide.
"""

import operator
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import imputils
from numba.core.typing import templates
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import models, register_model

from rlbench.kernels import simd

Ref = Any
F = TypeVar("F", bound=Callable[..., Any])

_WORD = 4  # bytes
_VECTOR_BYTES = _WORD * simd.WIDTH
_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)
_NO_WRAPPERS: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_lowering = imputils.builtin_registry


def routine(function: F) -> F:
    """A part of kernels that is compiled into each caller. Python cannot call it."""
    return cast(F, numba.njit(forceinline=True, **_NO_WRAPPERS)(function))


def subroutine(function: F) -> F:
    """A larger part, of which one copy serves all its callers in a kernel."""
    return cast(F, numba.njit(**_NO_WRAPPERS)(function))


def record(floats: str = "", ints: str = "", **parts: Any) -> np.dtype:
    """A layout of float32 fields, int32 fields, and other layouts or (layout, count) pairs."""
    fields = [(name, "f4") for name in floats.split()] + [(name, "i4") for name in ints.split()]
    return np.dtype([*fields, *parts.items()], align=True)


def empty_packs(layout: np.dtype, count: int) -> np.ndarray:
    """Zeroed packs with at least `count` seats. NumPy can read them only through `words`."""
    size = layout.itemsize * simd.padded(count)
    memory = np.zeros(size + _VECTOR_BYTES, np.uint8)
    start = -memory.ctypes.data % _VECTOR_BYTES  # Each vector is then one cache line.
    return memory[start : start + size].view(layout)


def words(memory: np.ndarray) -> np.ndarray:
    """A view of packs as int32, of shape (packs, fields, seats)."""
    return memory.view(np.int32).reshape(-1, memory.itemsize // _WORD, simd.WIDTH)


class _RefType(types.Type):
    """Points at a record or an array of them, whose offsets are multiplied by `spread`."""

    def __init__(self, target: Any, spread: int, vectors: bool) -> None:
        self.target, self.spread, self.vectors = target, spread, vectors
        super().__init__(f"Ref{zlib.crc32(str(target).encode()):x}x{spread}{'v' * vectors}")

    def part(self, kind: Any) -> Any:
        if isinstance(kind, types.Number):
            return simd.VECTOR_TYPE if self.vectors else kind
        return _RefType(kind, self.spread, self.vectors)


@register_model(_RefType)
class _RefModel(models.PrimitiveModel):
    """A reference in a register."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _BYTES)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    """The type of `reference.field`."""

    key = _RefType

    def generic_resolve(self, ref: _RefType, name: str) -> Any:  # type: ignore[override]
        return ref.part(ref.target.typeof(name)) if name in ref.target.fields else None


@templates.infer_global(operator.getitem)
class _Items(templates.AbstractTemplate):
    """The type of `reference[index]`."""

    def generic(self, args: Any, _: Any) -> Any:
        ref, index = args
        fits = isinstance(ref, _RefType) and isinstance(index, types.Integer)
        return ref.part(ref.target.dtype)(ref, types.intp) if fits else None


def _moved(builder: Any, pointer: Any, steps: Any, size: int) -> Any:
    steps = ir.IntType(64)(steps) if isinstance(steps, int) else steps
    return builder.gep(pointer, [builder.mul(steps, steps.type(size))], inbounds=True)


def _read(context: Any, builder: Any, ref: _RefType, kind: Any, pointer: Any) -> Any:
    if not isinstance(kind, types.Number):
        return pointer
    number = context.get_value_type(kind)
    stored = ir.VectorType(number, simd.WIDTH) if ref.vectors else number
    value = builder.load(builder.bitcast(pointer, stored.as_pointer()), align=_WORD)
    if ref.vectors and isinstance(kind, types.Integer):
        return builder.sitofp(value, context.get_value_type(simd.VECTOR_TYPE))
    return value


@_lowering.lower_getattr_generic(_RefType)
def _get_field(context: Any, builder: Any, ref: _RefType, pointer: Any, name: str) -> Any:
    pointer = _moved(builder, pointer, ref.target.offset(name), ref.spread)
    return _read(context, builder, ref, ref.target.typeof(name), pointer)


@_lowering.lower(operator.getitem, _RefType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    ref = signature.args[0]
    size = context.get_abi_sizeof(context.get_data_type(ref.target.dtype))
    pointer = _moved(builder, values[0], values[1], size * ref.spread)
    return _read(context, builder, ref, ref.target.dtype, pointer)


@_lowering.lower_setattr_generic(_RefType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    ref, given = signature.args
    pointer = _moved(builder, values[0], ref.target.offset(name), ref.spread)
    kind = ref.target.typeof(name)
    value = context.cast(builder, values[1], given, ref.part(kind))
    if ref.vectors and isinstance(kind, types.Integer):
        value = builder.fptosi(value, ir.VectorType(_INT, simd.WIDTH))
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=_WORD)


def _word(builder: Any, ref: _RefType, pointer: Any, index: int) -> Any:
    return builder.bitcast(_moved(builder, pointer, index, _WORD * ref.spread), _INT.as_pointer())


@simd.intrinsic
def copy(_: Any, target: Any, source: Any) -> Any:
    """Copy one record over another. Either may be in a seat."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        indices = range(source.target.size // _WORD)
        words = [builder.load(_word(builder, source, values[1], index)) for index in indices]
        for index, word in enumerate(words):
            builder.store(word, _word(builder, target, values[0], index))

    fits = target.target == source.target and not (target.vectors or source.vectors)
    return (types.void(target, source), emit) if fits else None


@simd.intrinsic
def clear(_: Any, target: Any) -> Any:
    """Set every field of one record to zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for index in range(target.target.size // _WORD):
            builder.store(_INT(0), _word(builder, target, values[0], index))

    return None if target.vectors else (types.void(target), emit)


def _first(context: Any, builder: Any, array: Any, value: Any) -> Any:
    return builder.bitcast(context.make_array(array)(context, builder, value).data, _BYTES)


@simd.intrinsic
def rows(_: Any, array: Any) -> Any:
    """A contiguous array of records or numbers, to index. The array must outlive the reference."""
    ref = _RefType(types.Array(array.dtype, 1, "C"), 1, False)
    return (ref(array), lambda c, b, s, v: _first(c, b, array, v[0])) if array.is_c_contig else None


@simd.intrinsic
def packs(_: Any, memory: Any) -> Any:
    """The packs that `empty_packs` gave, to index."""
    ref = _RefType(types.Array(memory.dtype, 1, "C"), simd.WIDTH, True)
    return ref(memory), lambda c, b, s, v: _first(c, b, memory, v[0])


@simd.intrinsic
def seat(_: Any, packed: Any, index: Any) -> Any:
    ref = _RefType(packed.target, simd.WIDTH, False)
    return ref(packed, types.intp), lambda c, b, s, v: _moved(b, v[0], v[1], _WORD)


@routine
def at(all_packs: Ref, place: int) -> Ref:
    """The record at a place, counting on through the seats of one pack after another."""
    return seat(all_packs[place // simd.WIDTH], place % simd.WIDTH)


@routine
def lowest(bits: int) -> int:
    """The first seat among some, given as bits. `bits &= bits - 1` then drops it."""
    return int(trailing_zeros(bits))  # type: ignore[call-arg]
