"""Stop signals, put off until a run can be saved."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rlbench.errors import Interrupted

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
WARNINGS = (signal.SIGUSR1, signal.SIGUSR2)  # what schedulers send ahead of a job's end
INSIST_SECONDS = 10  # a second signal this long after the first stops without saving
GRACE_SECONDS = 300  # the longest wait for the SIGUSR2 that follows a preemption's SIGTERM


@dataclass
class _Request:
    """The stop that a signal has asked for, if any."""

    numbers: list[int] = field(default_factory=list)  # every signal, in order
    since: float = 0.0
    at_once: bool = False


_request = _Request()


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Within this block a signal takes effect at the next `check`. Gives those that came."""
    if threading.current_thread() is not threading.main_thread():
        yield []
        return
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    heard = [number for number in STOP_SIGNALS if not (number == signal.SIGHUP and under_nohup)]
    before = {number: signal.signal(number, _handle) for number in heard}
    try:
        yield _request.numbers
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
        if _handle not in before.values():
            _request.numbers = []


@contextlib.contextmanager
def handed_on() -> Iterator[None]:
    """For a job of a launcher that has handlers of its own: they act once the run is saved.

    Slurm preempts with SIGTERM and then SIGUSR2. submitit ignores the first and requeues the job
    on the second, so the job must still be there to get it.
    """
    received: list[int] = []
    try:
        with deferred() as received:
            yield
    except Interrupted:
        for number in dict.fromkeys(received):
            signal.raise_signal(number)
        if set(received) == {signal.SIGTERM} and callable(signal.getsignal(signal.SIGUSR2)):
            time.sleep(GRACE_SECONDS)
        raise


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
    if _request.numbers:
        _request.at_once = False
        raise Interrupted(_request.numbers[0])


def requested() -> bool:
    return bool(_request.numbers)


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
    if not _request.numbers:
        _request.since = time.monotonic()
    _request.numbers.append(number)
    if number not in WARNINGS and time.monotonic() - _request.since > INSIST_SECONDS:
        raise KeyboardInterrupt
    if _request.at_once:
        check()
