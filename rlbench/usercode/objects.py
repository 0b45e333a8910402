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
from typing import TYPE_CHECKING, Any

from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.usercode.live_code import Description

MARK = "@"
DIGEST_LENGTH = 8  # characters in a path
REMEMBERED = 64  # objects, with all that they hold

bound: dict[str, Any] = {}  # what paths stand for at present, ahead of any import


@dataclass(eq=False)
class Given:
    """An object, and what it was when it was first given."""

    value: Any
    path: str
    description: "Description"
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
    """Give an object its path. Call this inside `in_use`."""
    for given in _in_use[-1]:
        if given.value is value:
            return given
    maker = getattr(value, "func", value)  # A partial has the name of its function,
    if not hasattr(maker, "__qualname__"):  # and an instance that of its class.
        maker = type(maker)
    description = _describe(value)
    path = f"{maker.__module__}:{maker.__qualname__}"
    given = Given(value, path, description, description.digest)
    imported = getattr(sys.modules.get(maker.__module__), maker.__qualname__, None)
    if maker.__module__ in description.homeless or imported is not value:
        given = _marked(given)
        _earlier.appendleft(given)
        bound[given.path] = value
    _in_use[-1].append(given)
    return given


def _marked(given: Given) -> Given:
    """Add the digest to a path. An object that only its own use has changed keeps its first."""
    for earlier in _earlier:
        if earlier.path.startswith(given.path + MARK) and earlier.latest == given.latest:
            _earlier.remove(earlier)
            return dataclasses.replace(earlier, value=given.value)
    return dataclasses.replace(given, path=f"{given.path}{MARK}{given.latest[:DIGEST_LENGTH]}")


def find_again(path: str, key: str) -> Any:
    """Return the object that a marked path stood for, if it is unchanged. Nothing is imported."""
    unmarked, _, first_digest = path.rpartition(MARK)
    module, _, name = unmarked.partition(":")
    candidates = [(given.value, given.latest) for given in _earlier if given.path == path]
    with contextlib.suppress(KeyError, AttributeError):
        namesake = functools.reduce(getattr, name.split("."), sys.modules[module])
        candidates.append((namesake, first_digest))
    for value, digest in candidates:
        if _describe(value).digest.startswith(digest):
            if _in_use:
                bound[path] = take(value).value
            return value
    raise InputError(f"{key}: {name} was given in Python, and here it is missing or has changed.")


def _describe(value: Any) -> "Description":
    # Not at the top, because the command line limits NumPy's threads before that loads.
    from rlbench.usercode.live_code import Description

    return Description(value)
