"""Calls to chosen MPI ranks, which `mpi4py.futures` does not offer.

A blocking MPI call spins on its core, so both sides look for messages and sleep in between.
"""

import contextlib
import os
import pickle
import queue
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import Any

from rlbench.errors import RunError
from rlbench.system import machine, signals

SHORTEST_PAUSE = 2e-5  # seconds
LONGEST_PAUSE = 1e-3


def _pauses() -> Iterator[float]:
    """Yield the seconds to sleep between two looks: about a quarter of the wait so far."""
    pause = SHORTEST_PAUSE
    while True:
        yield pause
        pause = min(1.25 * pause, LONGEST_PAUSE)


@dataclass
class _Call:
    """A call on its way to a rank, or waiting for its answer."""

    rank: "Rank"
    message: bytes
    future: Future[Any]
    sending: Any = None  # MPI's request, which must live until the message has arrived


class Rank(Executor):
    """One rank, which runs its calls in order."""

    def __init__(self, number: int, post: Callable[[_Call], None]) -> None:
        self.number = number
        self.post = post
        self.calls: deque[_Call] = deque()  # those without an answer, the oldest first
        self.busy_since = 0.0

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        call = _Call(self, pickle.dumps((fn, args, kwargs), protocol=5), Future())
        if self.is_idle():
            self.busy_since = time.monotonic()
        self.calls.append(call)
        self.post(call)
        return call.future

    def is_idle(self) -> bool:
        return not self.calls

    def is_overdue(self, limit: float | None) -> bool:
        """Say whether its present call has taken more than `limit` seconds."""
        return bool(limit and self.calls and time.monotonic() - self.busy_since > limit)

    def answer(self, message: bytearray) -> None:
        """Complete the oldest call."""
        self.busy_since = time.monotonic()
        call = self.calls.popleft()
        call.sending.Wait()
        try:
            result, error = pickle.loads(message)
            if error:
                raise RunError(f"MPI rank {self.number} raised an error:\n\n{error}")
        except Exception as failure:
            call.future.set_exception(failure)
        else:
            call.future.set_result(result)


class Ranks:
    """The root's end of a communicator. One thread carries the messages of all its ranks."""

    def __init__(self, communicator: Any, numbers: Iterable[int]) -> None:
        self.communicator = communicator
        # Not a SimpleQueue, whose `get` can wait for ever if a short timeout passes within it.
        self._outbox: queue.Queue[_Call | None] = queue.Queue()
        self._by_number = {number: Rank(number, self._outbox.put) for number in numbers}
        self.each = list(self._by_number.values())
        self._thread = threading.Thread(target=self._carry_messages, daemon=True)
        with signals.blocked():  # so that a signal wakes the main thread
            self._thread.start()

    def dismiss(self) -> None:
        """Wait for the calls that are under way, and tell every rank to stop serving."""
        wait([call.future for rank in self.each for call in rank.calls.copy()])
        self._outbox.put(None)
        self._thread.join()
        for rank in self.each:
            self.communicator.Send(b"", rank.number)

    def _carry_messages(self) -> None:
        try:
            self._exchange()
        except Exception as error:  # MPI has lost a rank, and has not ended the job
            traceback.print_exception(error)
            self.communicator.Abort(1)

    def _exchange(self) -> None:
        unanswered = 0
        pauses = _pauses()
        while True:
            while unanswered and (arrived := _receive(self.communicator)):
                number, message = arrived
                self._by_number[number].answer(message)
                unanswered -= 1
                pauses = _pauses()
            with contextlib.suppress(queue.Empty):
                call = self._outbox.get(timeout=next(pauses) if unanswered else None)
                if call is None:
                    return
                call.sending = self.communicator.Isend(call.message, call.rank.number)
                unanswered += 1
                pauses = _pauses()


def _receive(communicator: Any) -> tuple[int, bytearray] | None:
    """Return the sender and the bytes of a message, if one has arrived."""
    from mpi4py import MPI

    status = MPI.Status()
    # The first look may only bring a message in, for the second to find.
    if not (communicator.Iprobe(status=status) or communicator.Iprobe(status=status)):
        return None
    message = bytearray(status.count)
    communicator.Recv(message, status.source)
    return status.source, message


def _wait_for(look: Callable[[], Any]) -> Any:
    pauses = _pauses()
    while not (found := look()):
        time.sleep(next(pauses))
    return found


def serve(communicator: Any) -> None:
    """Answer the root's calls, until it sends an empty message."""
    signals.ignore()
    while True:
        root, message = _wait_for(lambda: _receive(communicator))
        if not message:
            return
        _wait_for(communicator.Isend(_answer(message), root).Test)


def serve_parent() -> None:
    """Be a spawned rank."""
    os.environ.update(machine.ONE_THREAD)
    from mpi4py import MPI

    parent = MPI.Comm.Get_parent()
    serve(parent)
    parent.Disconnect()


def _answer(message: bytearray) -> bytes:
    """Return the pickle of a call's result and of its traceback, one of which is None."""
    try:
        function, args, kwargs = pickle.loads(message)
        return pickle.dumps((function(*args, **kwargs), None), protocol=5)
    except BaseException:
        return pickle.dumps((None, traceback.format_exc()))
