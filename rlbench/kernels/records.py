"""Nested records for kernels.

A reference is a bare pointer into a NumPy structured array, through which a kernel reads and writes
fields by name, as in `rows[2].velocity.x`. Nothing is counted or bounds-checked.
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

_BYTES = ir.IntType(8).as_pointer()
_NO_WRAPPERS: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_lowering = imputils.builtin_registry


def routine(function: F) -> F:
    """A part of kernels that is compiled into each caller. Python cannot call it."""
    return cast(F, numba.njit(forceinline=True, **_NO_WRAPPERS)(function))


def subroutine(function: F) -> F:
    """A larger part, of which one copy serves all its callers in a kernel."""
    return cast(F, numba.njit(**_NO_WRAPPERS)(function))


def record(floats: str = "", /, **parts: Any) -> np.dtype:
    """Return a layout of float32 fields, and then of other layouts or (layout, count) pairs."""
    return np.dtype([*((name, "f4") for name in floats.split()), *parts.items()], align=True)


class _RefType(types.Type):
    """Points at a record or an array of them."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Ref{zlib.crc32(str(target).encode()):x}")

    def part(self, kind: Any) -> Any:
        return kind if isinstance(kind, types.Number) else _RefType(kind)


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


def _read(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    if not isinstance(kind, types.Number):
        return pointer
    return builder.load(builder.bitcast(pointer, context.get_value_type(kind).as_pointer()))


@_lowering.lower_getattr_generic(_RefType)
def _get_field(context: Any, builder: Any, ref: _RefType, pointer: Any, name: str) -> Any:
    pointer = _moved(builder, pointer, ref.target.offset(name), 1)
    return _read(context, builder, ref.target.typeof(name), pointer)


@_lowering.lower(operator.getitem, _RefType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0].target.dtype
    size = context.get_abi_sizeof(context.get_data_type(kind))
    return _read(context, builder, kind, _moved(builder, values[0], values[1], size))


@_lowering.lower_setattr_generic(_RefType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    ref, given = signature.args
    pointer = _moved(builder, values[0], ref.target.offset(name), 1)
    value = context.cast(builder, values[1], given, ref.target.typeof(name))
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()))


@simd.intrinsic
def rows(_: Any, array: Any) -> Any:
    """A contiguous array of records or numbers, to index. The array must outlive the reference."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(context.make_array(array)(context, builder, values[0]).data, _BYTES)

    return (_RefType(types.Array(array.dtype, 1, "C"))(array), emit) if array.is_c_contig else None


@routine
def lowest(bits: int) -> int:
    """The first seat among some, given as bits. `bits &= bits - 1` then drops it."""
    return int(trailing_zeros(bits))  # type: ignore[call-arg]
