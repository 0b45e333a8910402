"""Describing a class or function that has no module file, as one from a notebook or a script.

The description covers its bytecode, and the functions, classes and values that it uses. It leaves
out line numbers and addresses, so running the same cell again gives the same one.
"""

import contextlib
import dis
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Space

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, np.generic, Space)
_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME")
_INCIDENTAL = ("__firstlineno__", "__dict__", "__weakref__", "__slotnames__", "_abc_impl")


def has_no_file(module: str) -> bool:
    loaded = sys.modules.get(module)
    return module == "__main__" or (loaded is not None and not getattr(loaded, "__spec__", None))


class Description:
    """`text` changes when the code does. `modules` are those with files that it uses."""

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()
        self._met: dict[int, Any] = {}
        self.text = self._of(value)

    def _of(self, value: Any) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return f"{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, set | frozenset):
            return str(sorted(map(self._of, value)))
        if isinstance(value, tuple):
            return f"({','.join(map(self._of, value))})"
        if id(value) in self._met:
            return "..."
        self._met[id(value)] = value
        return self._of(tuple(self._parts(value)))

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, list | dict):
            yield from value.items() if isinstance(value, dict) else value
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_consts)
        elif isinstance(value, functools.partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            yield value.__name__
        elif not isinstance(value, type | FunctionType):  # an instance, or a decorated function
            yield from (type(value), getattr(value, "__wrapped__", None))
            if has_no_file(type(value).__module__):
                yield getattr(value, "__dict__", None)
        elif not has_no_file(value.__module__):
            self.modules.add(value.__module__ or "")
            yield value.__qualname__
        elif isinstance(value, type):
            yield value.__bases__
            yield from (item for item in sorted(vars(value).items()) if item[0] not in _INCIDENTAL)
        else:
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            yield from (value.__globals__.get(name) for name in _names(value.__code__))
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):  # it is still empty
                    yield cell.cell_contents


def _names(code: CodeType) -> Iterator[str]:
    """The globals that it reads, its inner functions included."""
    yield from (i.argval for i in dis.get_instructions(code) if i.opname in _GLOBAL_READS)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
