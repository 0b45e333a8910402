"""`@kernel`: Numba compilation with a disk cache that cannot go stale.

Numba notices a change only in a kernel's own file, though it also compiles in the helpers and the
constants that the kernel takes from other files. So the cache folder is named after all of these.
A constant is a module's variable with an upper-case name.

It is named after the CPU type too. Numba numbers its files without a lock, so two nodes that
compile at once into one home folder could leave one's instructions under the other's name.
"""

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

_HERE = Path(__file__).parent


def kernel(function: F) -> F:
    """Compile on first use. Arithmetic follows IEEE: a division by zero does not raise."""
    digest = _shared_digest()
    if not Path(function.__code__.co_filename).is_relative_to(_HERE):
        digest = _digest(digest, *_ingredients(sys.modules[function.__module__]))
    folder = _cache_folder(digest.hex()[:16])
    config: Any = numba.config
    before, config.CACHE_DIR = config.CACHE_DIR, folder or ""
    try:
        return cast(F, numba.njit(cache=bool(folder), error_model="numpy")(function))
    finally:
        config.CACHE_DIR = before


def inline(function: F) -> F:
    """A small helper of kernels, compiled into each caller."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy")(function))


@functools.cache
def _shared_digest() -> bytes:
    """Return a digest of the CPU type and of this package, which any kernel may call into."""
    cpu: Any = cpu_target.target_context
    sources = (path.read_bytes() for path in sorted(_HERE.rglob("*.py")))
    return _digest(repr(cpu.codegen().magic_tuple()).encode(), *sources)


def _ingredients(module: ModuleType) -> Iterator[bytes]:
    """Yield a module's constants, and a digest of each module whose code or constants it uses."""
    yield from _constants(module)
    for value in list(vars(module).values()):
        origin = sys.modules[value.py_func.__module__] if is_jitted(value) else value
        if isinstance(origin, ModuleType) and origin is not module:
            yield _module_digest(origin)


@functools.cache
def _module_digest(module: ModuleType) -> bytes:
    """Return a digest of what a kernel can take from a module that is fully imported."""
    if not any(map(is_jitted, list(vars(module).values()))):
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
def _cache_folder(name: str) -> str | None:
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
