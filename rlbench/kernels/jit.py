"""`@kernel`: Numba compilation with a disk cache that cannot go stale.

Numba notices a change only in a kernel's own file, though it also compiles in the helpers and the
constants that the kernel takes from other files. So the cache folder is named after all of these.
A constant is a module's variable with an upper-case name.

It is named after the CPU type too. Numba numbers its files without a lock, so two nodes that
compile at once into one home folder could leave one's instructions under the other's name.
"""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = "rlbench.kernels"


def kernel(function: F) -> F:
    """Compile on first use. Arithmetic follows IEEE: a division by zero does not raise."""
    with caching(module_digest(function)) as cache:
        return cast(F, numba.njit(cache=cache, error_model="numpy")(function))


def inline(function: F) -> F:
    """A small helper of kernels, compiled into each caller."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy")(function))


def module_digest(function: Callable[..., Any]) -> bytes:
    """Return a digest of what a function can take from outside its own file."""
    return _digest(_cpu_digest(), *_ingredients(sys.modules[function.__module__]))


@contextlib.contextmanager
def caching(digest: bytes) -> Iterator[bool]:
    """Point Numba at the cache folder of a digest, and yield whether there is one."""
    folder = cache_folder(digest.hex()[:16])
    config: Any = numba.config
    before = config.CACHE_DIR
    config.CACHE_DIR = folder or ""
    try:
        yield bool(folder)
    finally:
        config.CACHE_DIR = before


@functools.cache
def _cpu_digest() -> bytes:
    """Return a digest of the CPU type, and of the options in this file."""
    cpu: Any = cpu_target.target_context
    return _digest(repr(cpu.codegen().magic_tuple()).encode(), Path(__file__).read_bytes())


def _ingredients(module: ModuleType) -> Iterator[bytes]:
    """Yield a module's constants, and a digest of each module whose code or constants it uses."""
    yield from _constants(module)
    for value in list(vars(module).values()):
        origin = _origin(value)
        if origin is not None and origin is not module:
            yield _imported_digest(origin)


def _origin(value: Any) -> ModuleType | None:
    """Return the module from which a kernel may take this value, if it can be compiled in."""
    if isinstance(value, ModuleType):
        return value
    if is_jitted(value):
        return sys.modules[value.py_func.__module__]
    name = getattr(value, "__module__", None) if callable(value) else None
    is_record = isinstance(value, type) and issubclass(value, tuple)
    if isinstance(name, str) and (is_record or name.startswith(_PACKAGE)):
        return sys.modules.get(name)
    return None


@functools.cache
def _imported_digest(module: ModuleType) -> bytes:
    """Return a digest of what a kernel can take from a module that is fully imported."""
    has_code = module.__name__.startswith(f"{_PACKAGE}.")
    if not (has_code or any(map(is_jitted, list(vars(module).values())))):
        return _digest(*_constants(module))
    return _digest(Path(str(module.__file__)).read_bytes(), *_ingredients(module))


def _constants(module: ModuleType) -> Iterator[bytes]:
    for name, value in list(vars(module).items()):
        if name.isupper():
            yield from _frozen(value)


def _frozen(value: object) -> Iterator[bytes]:
    """Yield a value as bytes, if it is of a kind that Numba can compile into a kernel."""
    if isinstance(value, tuple):
        for part in value:
            yield from _frozen(part)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | np.generic | np.dtype):
        yield repr(value).encode()


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


@functools.cache
def cache_folder(name: str) -> str | None:
    """Return a private folder for compiled code, or None if none can be made."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = (
        Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache, "rlbench"),
        Path(tempfile.gettempdir(), f"rlbench-{os.getuid()}"),
    )
    for root in roots:
        folder = root / name
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if root.stat().st_uid != os.getuid():  # cached code runs, so it must be the user's own
                continue
            folder.mkdir(exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return str(folder)
    return None
