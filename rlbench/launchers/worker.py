"""A worker's side of a task. Workers keep nothing but a cache of shared data."""

import io
import os
import pickle
import threading
import time
import traceback
from collections import OrderedDict
from typing import Any

from rlbench import machine, notices, registry, signals, startup, usercode
from rlbench.errors import InputError
from rlbench.launchers import parcel

DONE, MISSING, REFUSED, FAILED = range(4)
CACHED = 16

_shared: OrderedDict[str, Any] = OrderedDict()
_prepared = False


class _MissError(Exception):
    """A task needs a shared value that this worker does not have."""


class _Unpickler(pickle.Unpickler):
    """Fills in shared values from this worker's cache."""

    def persistent_load(self, digest: str) -> Any:
        if digest not in _shared:
            raise _MissError
        _shared.move_to_end(digest)
        return _shared[digest]


def run(
    folder: str | None, call: bytes, payloads: dict[str, bytes], parcels: list[str]
) -> tuple[int, Any]:
    """Run a pickled call, with the user's code from the shared values that `parcels` names.

    Errors return as text, since not every exception can be pickled.
    """
    try:
        if folder is not None:
            _prepare(folder)
        for digest, payload in payloads.items():
            _shared[digest] = pickle.loads(payload)
        unpickler = _Unpickler(io.BytesIO(call))
        for digest in parcels:
            parcel.unpack(unpickler.persistent_load(digest))
        function, arguments = unpickler.load()
        while len(_shared) > CACHED:
            _shared.popitem(last=False)
        return DONE, (function(*arguments), notices.take())
    except _MissError:
        return MISSING, None
    except InputError as error:
        return REFUSED, str(error)
    except (Exception, SystemExit):
        return FAILED, traceback.format_exc()


def _prepare(folder: str) -> None:
    global _prepared
    usercode.enter(folder)
    if not _prepared:
        from threadpoolctl import threadpool_limits

        os.environ.update(machine.ONE_THREAD)
        threadpool_limits(1)
        _prepared = True


def serve(parent: int | None = None) -> None:
    """Set up a worker process: leave signals to the root, do not outlive `parent`, load kernels."""
    signals.ignore()
    if parent is not None:
        exit_with(parent)
    # Every worker does this at once, while the root still loads, and not in turn in a first task.
    with startup.lasting_objects():
        registry.load("rollout.play:warm_up")()


def exit_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
