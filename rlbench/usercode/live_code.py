"""Describing a class or function that no import leads to, as one from a notebook or a lambda.

The description covers its bytecode, and the functions, classes and values that it uses. It leaves
out line numbers and addresses, so running the same cell again gives the same one.
"""

import contextlib
import dataclasses
import dis
import functools
import hashlib
import random
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, np.generic, gymnasium.Space)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)  # they change with use
_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME")
_INCIDENTAL = ("__firstlineno__", "__dict__", "__weakref__", "__slotnames__", "_abc_impl")


def has_no_file(module: str) -> bool:
    """Return whether a module is loaded here, and another process could not import it."""
    loaded = sys.modules.get(module)
    top = module.partition(".")[0]
    if module == "__main__" or loaded is None:
        return module == "__main__"
    return not getattr(loaded, "__spec__", None) or not any(
        finder.find_spec(top, None) for finder in sys.meta_path
    )


class Description:
    """`digest` changes when the code does. The rest says what the code needs around it."""

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()  # that it uses, and that can be imported
        self.homeless: set[str] = set()  # those that cannot
        self.specs: dict[str, EnvSpec] = {}  # of the ids that it names, but for Gymnasium's own
        self._met: dict[int, Any] = {}
        self.digest = hashlib.sha256(self._of(value).encode()).hexdigest()[:16]

    def _of(self, value: Any) -> str:
        if isinstance(value, str) and value in gymnasium.registry:
            return repr(value) + self._of_registered(gymnasium.registry[value])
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

    def _of_registered(self, spec: EnvSpec) -> str:
        if spec.id in self.specs or str(spec.entry_point).startswith("gymnasium."):
            return ""
        single = self._sendable(spec.entry_point)
        vector = self._sendable(spec.vector_entry_point)
        spec = dataclasses.replace(spec, entry_point=single, vector_entry_point=vector)
        self.specs[spec.id] = spec
        described = self._of((single, spec.kwargs, spec.max_episode_steps))
        return described + self._of(vector) if vector else described

    def _sendable(self, entry_point: Any) -> Any:
        """Return an entry point, as the object itself if no worker could import it."""
        if not isinstance(entry_point, str):
            return entry_point
        module, _, name = entry_point.partition(":")
        return entry_point if self._can_import(module) else getattr(sys.modules[module], name)

    def _can_import(self, module: str) -> bool:
        (self.homeless if has_no_file(module) else self.modules).add(module)
        return module in self.modules

    def _has_a_name(self, value: type | FunctionType) -> bool:
        """Whether an import leads to it, as it does not to what a function has defined."""
        module = value.__module__ or ""
        name = value.__qualname__
        at_home = hasattr(sys.modules.get(module), name.partition(".")[0])
        return self._can_import(module) and at_home and "<" not in name

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, list | dict):
            yield from value.items() if isinstance(value, dict) else value
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_consts)
            self.modules.update(_operands(value, "IMPORT_NAME"))
        elif isinstance(value, functools.partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, ModuleType):
            self._can_import(value.__name__)
            yield value.__name__
        elif not isinstance(value, type | FunctionType):
            yield from (type(value), _content(value))
        elif self._has_a_name(value):
            yield value.__qualname__
        elif isinstance(value, type):
            yield value.__bases__
            yield from (item for item in sorted(vars(value).items()) if item[0] not in _INCIDENTAL)
        else:
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            yield from map(value.__globals__.get, _operands(value.__code__, *_GLOBAL_READS))
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):  # it is still empty
                    yield cell.cell_contents


def _content(instance: Any) -> Any:
    """What tells it from others of its class: for most, what a pickle would hold of it."""
    if isinstance(instance, _GENERATORS):
        return None
    if isinstance(instance, functools.cached_property):
        return instance.func
    if callable(getattr(type(instance), "tolist", None)):  # a tensor's pickle holds an address
        return instance.tolist()
    try:
        if decorated := getattr(instance, "__wrapped__", None):
            return decorated
        parts = instance.__reduce_ex__(4)
    except Exception:  # a lock or an open file, say
        return getattr(instance, "__dict__", None)
    return parts if isinstance(parts, str) else (parts[1:3], [list(p or ()) for p in parts[3:5]])


def _operands(code: CodeType, *operations: str) -> Iterator[str]:
    """The names that these operations take, in its inner functions too."""
    yield from (i.argval for i in dis.get_instructions(code) if i.opname in operations)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _operands(constant, *operations)
