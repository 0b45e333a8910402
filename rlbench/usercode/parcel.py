"""What a worker needs of the user's code, and cannot import: a class from a notebook, say.

It goes only from a running root to its own workers, as tasks do, and never into a file.
"""

import contextlib
import functools
import io
import pickle
import sys
import threading
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import cloudpickle

from rlbench.usercode import arguments, objects

_CACHED = type(functools.cache(abs))


class Contents(NamedTuple):
    """What a parcel's payload holds."""

    objects: dict[str, Any]  # classes and functions, by their paths
    specs: dict[str, Any]  # Gymnasium's, by id
    variables: dict[str, arguments.Resolved]  # A worker on another host has not the root's.


class Parcel(NamedTuple):
    """Goes with every task, as shared data."""

    id: str
    folders: list[str]  # the root's `sys.path`
    paths: list[str]  # all that the settings name, whether or not the payload holds it
    payload: bytes  # its pickled `Contents`


outgoing: list[Parcel] = []  # in the root. Every launcher that a run starts sends the last
_opened = ""
_opening = threading.Lock()


class _Pickler(cloudpickle.Pickler):
    """Also sends the standard library's two caching decorators, which cloudpickle cannot."""

    def __init__(self, file: io.BytesIO, homeless: set[str]) -> None:
        super().__init__(file)
        self.homeless = homeless

    def reducer_override(self, value: Any) -> Any:
        if type(value) is functools.cached_property:
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value) is _CACHED and value.__module__ in self.homeless:
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def pack(paths: list[str], contents: Contents, homeless: set[str]) -> Parcel:
    """Pickle what is defined in the `homeless` modules by value, and all else by its name."""
    file = io.BytesIO()
    with contextlib.ExitStack() as stack:
        for name in homeless - cloudpickle.list_registry_pickle_by_value():
            # One with a dot and no file is part of a compiled library.
            if "." not in name or hasattr(sys.modules[name], "__file__"):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _Pickler(file, homeless).dump(contents)
    return Parcel(uuid.uuid4().hex, list(sys.path), paths, file.getvalue())


@contextlib.contextmanager
def sending(parcel: Parcel) -> Iterator[None]:
    """Have every launcher that is made in this block send the parcel with its tasks."""
    outgoing.append(parcel)
    try:
        yield
    finally:
        outgoing.remove(parcel)


def unpack(parcel: Parcel) -> None:
    """Take a parcel in, on a worker. A thread or a fork of the root has it all already."""
    global _opened
    with _opening:
        if parcel.id in (_opened, *(own.id for own in outgoing)):
            return
        import gymnasium

        sys.path += [folder for folder in parcel.folders if folder not in sys.path]
        contents = pickle.loads(parcel.payload)
        gymnasium.registry.update(contents.specs)
        arguments.variables.update(contents.variables)
        for path in parcel.paths:  # a worker may have served another run
            objects.bound.pop(path, None)
        objects.bound.update(contents.objects)
        _opened = parcel.id
