"""`@kernel`: Numba compilation with a disk cache that cannot go stale.

Numba notices a change only in a kernel's own file. So the cache folder is named after all kernel
sources that a kernel may call into: those in its own folder, and those in this one.

It is named after the CPU type too. Numba numbers its files without a lock, so two nodes that
compile at once into one home folder could leave one's instructions under the other's name.
"""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import cpu_target

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use. Arithmetic follows IEEE: a division by zero does not raise."""
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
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
def _cache_folder(source_folder: Path) -> str | None:
    cpu: Any = cpu_target.target_context
    digest = hashlib.sha256(repr(cpu.codegen().magic_tuple()).encode())
    here = Path(__file__).parent
    for path in sorted({*here.rglob("*.py"), *source_folder.glob("*.py")}):
        source = path.read_bytes()
        if b"rlbench.kernels" in source or path.is_relative_to(here):
            digest.update(source)
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = (
        Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache, "rlbench"),
        Path(tempfile.gettempdir(), f"rlbench-{os.getuid()}"),
    )
    for root in roots:
        folder = root / digest.hexdigest()[:16]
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
