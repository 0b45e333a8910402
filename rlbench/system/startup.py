"""Starting quickly. A small run spends most of its time importing libraries."""

import contextlib
import gc
import importlib
import sys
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


def import_without(name: str, optional: str) -> ModuleType:
    """Import a library as if a slow module, which it can do without, were not installed."""
    if optional in sys.modules:
        return importlib.import_module(name)
    sys.modules[optional] = None  # type: ignore[assignment]
    try:
        return importlib.import_module(name)
    finally:
        del sys.modules[optional]
