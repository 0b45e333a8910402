"""Stop signals, put off until a run can be saved."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rlbench.errors import Interrupted

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
INSIST_SECONDS = 10  # a second signal this long after the first stops without saving


@dataclass
class _Request:
    """The stop that a signal has asked for, if any."""

    number: int = 0
    since: float = 0.0
    at_once: bool = False


_request = _Request()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Within this block a signal takes effect at the next `check`."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    heard = [number for number in STOP_SIGNALS if not (number == signal.SIGHUP and under_nohup)]
    before = {number: signal.signal(number, _handle) for number in heard}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
        if _handle not in before.values():
            _request.number = 0


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """For work that can be dropped at any moment, such as a task."""
    _request.at_once = True
    try:
        check()
        yield
    finally:
        _request.at_once = False


def check() -> None:
    if _request.number:
        _request.at_once = False
        raise Interrupted(_request.number)


def requested() -> bool:
    return bool(_request.number)


def ignore() -> None:
    """For workers: a signal to the whole job is for the root to act on."""
    for number in STOP_SIGNALS:
        # Not SIG_IGN, which a simulator's own child processes would inherit.
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


@contextlib.contextmanager
def blocked() -> Iterator[None]:
    """Processes started in this block are deaf to the signals until they call `ignore`."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _handle(number: int, _: Any) -> None:
    if not _request.number:
        _request.number = number
        _request.since = time.monotonic()
    elif time.monotonic() - _request.since > INSIST_SECONDS:
        raise KeyboardInterrupt
    if _request.at_once:
        check()
