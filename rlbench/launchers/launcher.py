"""The Launcher seam, written once over any `concurrent.futures.Executor`.

A task is a pure function of its arguments, so it can be retried anywhere with the same result.
"""

import hashlib
import io
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass, field
from typing import Any

from rlbench import notices, signals
from rlbench.errors import InputError, RunError
from rlbench.launchers import parcel, worker

POLL_SECONDS = 0.1


class TaskError(RunError):
    """A task raised, timed out or kept killing its worker. The algorithm's state is intact."""


@dataclass(frozen=True)
class Pool:
    """How to get an executor, and how to be rid of one whose tasks may be stuck."""

    start: Callable[[], Executor]
    stop: Callable[[Executor, bool], None]  # the flag says that tasks are still running
    workers: int
    retries: int = 0
    task_timeout: float | None = None
    inline: bool = False  # tasks run in this process, while we wait for them


@dataclass(eq=False)
class _Shared:
    """A value that workers cache, and how often it has been sent."""

    digest: str
    payload: bytes
    sent: int = 0


class _Pickler(pickle.Pickler):
    """Leaves shared values out. Equal arguments give equal bytes, whichever objects hold them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.fast = True  # no memo, whose entries depend on the identity of objects
        self.shared: list[_Shared] = []

    def persistent_id(self, value: Any) -> str | None:
        if type(value) is not _Shared:
            return None
        self.shared.append(value)
        return value.digest


def _pickled(value: Any) -> tuple[bytes, list[_Shared]]:
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(value)
    return file.getvalue(), pickler.shared


def _as_shared(value: Any) -> _Shared:
    payload, _ = _pickled(value)
    return _Shared(hashlib.sha256(payload).hexdigest(), payload)


@dataclass(eq=False)
class Task:
    """One call, from when it is submitted until it has a result."""

    label: str
    call: bytes
    shared: list[_Shared]
    home: int | None = None
    digest: str = ""  # of the call, if its result is to be remembered
    failures: int = 0
    missed: bool = False
    running_since: float | None = None
    result: list[Any] = field(default_factory=list)  # empty until done


class Launcher:
    """Runs tasks on a pool, retries those whose worker failed, and sends shared data once."""

    def __init__(self, pool: Pool, folder: str) -> None:
        self.pool, self.folder = pool, folder
        self.on_wait: Callable[[], None] = signals.check
        self.warn: Callable[[str], None] = lambda _: None
        # Results by the digest of their task. Whoever saves a run sets this, and empties it.
        self.remembered: dict[str, Any] | None = None
        self.tasks_done, self.bytes_sent, self.seconds_waited = 0, 0, 0.0
        self._executor: Executor | None = None
        self._shared: dict[str, _Shared] = {}
        self._parcels = [_as_shared(each) for each in parcel.outgoing[-1:] if not pool.inline]
        self._queue: deque[Task] = deque()
        self._running: dict[Future[Any], Task] = {}

    def share(self, value: Any) -> Any:
        """A stand-in to put among a task's arguments. Each worker gets the value only once."""
        digest = (shared := _as_shared(value)).digest
        # Remembered for as long as workers are likely to, so that equal data is not sent again.
        self._shared[digest] = self._shared.pop(digest, shared)
        if len(self._shared) > worker.CACHED:
            del self._shared[next(iter(self._shared))]
        return self._shared[digest]

    def submit(
        self, label: str, function: Callable[..., Any], *arguments: Any, home: int | None = None
    ) -> Task:
        """Start a task in the background. `label` names it in errors."""
        task = Task(label, *_pickled((function, arguments)), home=home)
        if self.remembered is not None:
            task.digest = hashlib.sha256(task.call).hexdigest()
            if task.digest in self.remembered:
                task.result.append(self.remembered[task.digest])
                return task
        self._queue.append(task)
        if not self.pool.inline:
            self._dispatch()
        return task

    def result(self, task: Task) -> Any:
        while not task.result:
            self.poll()
            self.on_wait()
        return task.result[0]

    def map(
        self, function: Callable[..., Any], calls: Iterable[tuple[str, tuple[Any, ...]]]
    ) -> list[Any]:
        """Results in the order of the (label, arguments) pairs."""
        tasks = [self.submit(label, function, *arguments) for label, arguments in calls]
        return [self.result(task) for task in tasks]

    def keep_busy(self) -> None:
        """Hand queued background tasks to workers that have come free, without waiting."""
        if self._queue and not self.pool.inline:
            self.poll(0)

    def warm_up(self) -> None:
        """Start the workers now, so that they load while the caller does."""
        self._executor = self._executor or self.pool.start()

    def drop_tasks(self) -> None:
        """Forget background tasks that have not started, and see the others out."""
        self._queue.clear()
        while self._running or self._queue:
            self.poll()
            self.on_wait()

    def close(self) -> None:
        executor, self._executor = self._executor, None
        busy = any(not future.done() for future in self._running)
        self._running.clear()
        if executor is not None:
            self.pool.stop(executor, busy)

    def _dispatch(self) -> None:
        """Keep a task waiting behind each running one, so that no worker idles."""
        while self._queue and len(self._running) < 2 * self.pool.workers - self.pool.inline:
            self.warm_up()
            assert self._executor
            task = self._queue.popleft()
            needed = (*self._parcels, *task.shared)
            new = [s for s in needed if task.missed or s.sent < self.pool.workers]
            for shared in new:
                shared.sent += 1
            payloads = {shared.digest: shared.payload for shared in new}
            self.bytes_sent += len(task.call) + sum(map(len, payloads.values()))
            folder = None if self.pool.inline else self.folder
            parcels = [shared.digest for shared in self._parcels]
            future: Future[Any]
            try:
                future = self._executor.submit(worker.run, folder, task.call, payloads, parcels)
            except BrokenExecutor as error:
                future = Future()
                future.set_exception(error)
            task.running_since = None
            self._running[future] = task

    def poll(self, seconds: float = POLL_SECONDS) -> None:
        """Wait a moment for running tasks, and deal with those that ended or overran."""
        start = time.monotonic()
        self._dispatch()
        # Executors start tasks in order, so the oldest ones are those at work.
        at_work = list(self._running.values())[: self.pool.workers]
        for task in at_work:
            task.running_since = task.running_since or start
        done = wait(self._running, seconds, FIRST_COMPLETED).done
        self.seconds_waited += time.monotonic() - start
        broken = [f for f in done if isinstance(f.exception(), BrokenExecutor)]
        for future in [f for f in self._running if f in done and f not in broken]:
            self._accept(self._running.pop(future), *future.result())
        limit = self.pool.task_timeout
        late = [t for t in at_work if limit and start - (t.running_since or start) > limit]
        if broken:
            self._retry([self._running[future] for future in broken], "a worker process died")
        elif late := [task for task in late if task in self._running.values()]:
            self._retry(late, f"no result within launcher.task_timeout={limit:g} seconds")
        elif not self.pool.inline:
            self._dispatch()

    def _accept(self, task: Task, status: int, value: Any) -> None:
        if status == worker.DONE:
            value, posted = value
            for message in posted:
                notices.post(message)
            task.result.append(value)
            self.tasks_done += 1
            if self.remembered is not None:
                self.remembered[task.digest] = value
        elif status == worker.MISSING:
            task.missed = True
            self._queue.appendleft(task)
        elif status == worker.REFUSED:
            raise InputError(value)
        else:
            raise TaskError(f"{task.label} raised an error:\n\n{value}")

    def _retry(self, suspects: list[Task], reason: str) -> None:
        signals.check()
        for task in suspects:
            task.failures += 1
        tries = max(task.failures for task in suspects)
        if tries > self.pool.retries:
            labels = "".join(f"\n  {task.label}" for task in suspects[:4])
            raise TaskError(f"Gave up after {tries} tries: {reason}, during{labels}")
        self.warn(f"Tasks were retried on new workers, because {reason}.")
        self._queue.extendleft(reversed(self._running.values()))
        self.close()
