"""Classes and functions that are given in Python, in the place of an import path.

Settings hold only text. An object that can be imported stands there as its import path, and any
other as `module:name@digest`, so that its code is part of a run's hash. The object itself is never
stored: it is remembered in this process, and sent to the workers.
"""

import contextlib
import dataclasses
import functools
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rlbench.errors import InputError

MARK = "@"
REMEMBERED = 64  # objects, with all that they hold

bound: dict[str, Any] = {}  # what paths stand for at present, ahead of any import


@dataclass(eq=False)
class Given:
    """An object, and what it was when it was first given."""

    value: Any
    path: str
    description: Any  # a `live_code.Description`
    latest: str  # its digest after its last use, in which it may have filled a cache, say


_earlier: deque[Given] = deque(maxlen=REMEMBERED)
_in_use: list[list[Given]] = []  # by block, the innermost last


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """Bindings last to the end of this block. What an object does to itself in it is no edit."""
    before = dict(bound)
    _in_use.append([])
    try:
        yield
    finally:
        bound.clear()
        bound.update(before)
        for given in _in_use.pop():
            given.latest = _describe(given.value).digest


def take(value: Any) -> Given:
    """Give an object its path. Call this `in_use`."""
    if given := next((given for given in _in_use[-1] if given.value is value), None):
        return given
    maker = getattr(value, "func", value)
    maker = maker if hasattr(maker, "__qualname__") else type(maker)
    module, name, description = maker.__module__, maker.__qualname__, _describe(value)
    path, digest = f"{module}:{name}", description.digest
    given = Given(value, path, description, digest)
    if module in description.homeless or getattr(sys.modules.get(module), name, None) is not value:
        given.path = f"{path}{MARK}{digest[:8]}"
        for earlier in _earlier:
            if earlier.path.startswith(path + MARK) and earlier.latest == digest:
                given = dataclasses.replace(earlier, value=value)
                _earlier.remove(earlier)
                break
        _earlier.appendleft(given)
        bound[given.path] = value
    _in_use[-1].append(given)
    return given


def find_again(path: str, key: str) -> Any:
    """The object that a marked path stood for, if it is still as it was. Nothing is imported."""
    module, _, name = path.rpartition(MARK)[0].partition(":")
    candidates = [(given.value, given.latest) for given in _earlier if given.path == path]
    with contextlib.suppress(KeyError, AttributeError):
        namesake = functools.reduce(getattr, name.split("."), sys.modules[module])
        candidates.append((namesake, path.rpartition(MARK)[2]))
    for value, digest in candidates:
        if _describe(value).digest.startswith(digest):
            if _in_use:
                bound[path] = take(value).value
            return value
    raise InputError(f"{key}: {name} was given in Python, and here it is missing or has changed.")


def _describe(value: Any) -> Any:
    # Not at the top, because the command line limits NumPy's threads before that loads.
    from rlbench.live_code import Description

    return Description(value)
