"""Starting quickly. A small run spends most of its time importing libraries."""

import contextlib
import gc
import importlib
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType


@contextlib.contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports, in a process of our own: the garbage collector never visits what they make."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def import_without(name: str, *optional: str) -> ModuleType:
    """Import a library as if some slow modules, which it can do without, were not installed."""
    hidden = [] if name in sys.modules else [slow for slow in optional if slow not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(action="ignore"):  # It may complain of their absence.
            return importlib.import_module(name)
    finally:
        for slow in hidden:
            del sys.modules[slow]
