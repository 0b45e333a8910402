"""A worker's side of a task, and of its own start and end."""

import atexit
import enum
import io
import os
import pickle
import subprocess
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from rlbench import registry
from rlbench.errors import InputError
from rlbench.system import machine, notices, signals, startup
from rlbench.usercode import lookup, parcel

# Waits for the end of its input, and then kills its process group.
_REAPER = ["/bin/sh", "-c", "trap '' INT TERM HUP USR1 USR2; read -r line; kill -KILL 0"]

_cache: dict[str, Any] = {}
_cleanups: list[Callable[[], None]] = []
_prepared = False


class Request(NamedTuple):
    """A task as it reaches a worker. Shared values are named by their digests."""

    call: bytes
    payloads: dict[str, bytes]  # the shared values that this worker may lack
    keep: list[str]  # the shared values to have in the cache; all others are dropped
    parcels: list[str]  # the shared values that hold the user's code


class Status(enum.Enum):
    """How a task ended, which says what comes back with it."""

    DONE = enum.auto()  # the result, and the notices that the task posted
    MISSING = enum.auto()  # nothing: the task must come again, with its shared values
    REFUSED = enum.auto()  # the message of an InputError
    FAILED = enum.auto()  # a traceback as text, since not every exception can be pickled


class _MissError(Exception):
    """A task needs a shared value that this worker does not have."""


class _Unpickler(pickle.Unpickler):
    """Fills in a call's shared values."""

    def __init__(self, call: bytes, values: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(call))
        self.values = values

    def persistent_load(self, digest: str) -> Any:
        if digest not in self.values:
            raise _MissError
        return self.values[digest]


def run(request: Request, folder: str) -> tuple[Status, Any]:
    """Run a task on a worker, where the user's modules lie in `folder`."""
    _prepare(folder)
    return run_with(request, _cache)


def run_with(request: Request, cache: dict[str, Any]) -> tuple[Status, Any]:
    """Run a task in this process as it is, with the given cache of shared values."""
    try:
        unpickler = _Unpickler(request.call, _refresh(cache, request))
        for digest in request.parcels:
            parcel.unpack(unpickler.persistent_load(digest))
        function, arguments = unpickler.load()
        return Status.DONE, (function(*arguments), notices.take())
    except _MissError:
        return Status.MISSING, None
    except InputError as error:
        return Status.REFUSED, str(error)
    except (Exception, SystemExit):
        return Status.FAILED, traceback.format_exc()


def _refresh(cache: dict[str, Any], request: Request) -> dict[str, Any]:
    """Bring the cache up to date, and return a copy, which no other thread's task can change."""
    for digest in cache.copy().keys() - request.keep:
        cache.pop(digest, None)
    arrived = {digest: pickle.loads(payload) for digest, payload in request.payloads.items()}
    cache.update(arrived)
    return cache | arrived


def _prepare(folder: str) -> None:
    global _prepared
    lookup.enter(folder)
    if not _prepared:
        from threadpoolctl import threadpool_limits

        os.environ.update(machine.ONE_THREAD)
        threadpool_limits(1)
        _prepared = True


def on_close(cleanup: Callable[[], None]) -> None:
    """Have `cleanup` called once in this process, to release what tasks with a home have kept.

    That happens when their launcher closes, or else when the process exits.
    """
    if cleanup not in _cleanups:
        _cleanups.append(cleanup)


@atexit.register
def clean_up() -> None:
    """Call all that `on_close` was given. A fault is printed, so that it hides no result."""
    while _cleanups:
        try:
            _cleanups.pop()()
        except Exception:
            traceback.print_exc()


def serve(parent: int) -> None:
    """Set up a worker process: leave signals to the root, end with `parent`, and load kernels."""
    _take_children_along()
    signals.ignore()
    exit_with(parent)
    # Every worker does this at once, while the root still loads, and not in turn in a first task.
    with startup.lasting_objects():
        registry.load("rollout.ledger:warm_up")()


def exit_with(parent: int) -> None:
    """End this process soon after its parent has ended."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _take_children_along() -> None:
    """However this process ends, SIGKILL included, the processes that it started end too.

    They share a new process group with a shell, which reads a pipe that only this process holds.
    """
    os.setpgid(0, 0)
    reading, writing = os.pipe()
    subprocess.Popen(_REAPER, stdin=reading, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    os.close(reading)
    held = [writing]

    def let_go() -> None:
        while held:
            os.close(held.pop())

    os.register_at_fork(after_in_child=let_go)
