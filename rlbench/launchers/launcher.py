"""The Launcher seam, written once over any `concurrent.futures.Executor`.

A task is a pure function of its arguments, so it can be retried anywhere with the same result.
"""

import contextlib
import queue
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from typing import Any

from rlbench.errors import InputError, RunError
from rlbench.launchers import worker
from rlbench.launchers.link import Link
from rlbench.launchers.task import Shared, Task, digest_of, pickled
from rlbench.launchers.worker import Status
from rlbench.system import notices, signals
from rlbench.usercode import parcel

POLL_SECONDS = 0.1
CLEAN_UP_SECONDS = 5.0  # for workers to end their tasks and release what they have kept


class TaskError(RunError):
    """A task raised, timed out or kept killing its worker. The algorithm's state is intact."""


class WorkerLostError(TaskError):
    """A task timed out, or its worker kept dying: the machine may be at fault, and not the task."""


@dataclass(frozen=True)
class Pool:
    """How to get an executor for each worker, and how to be rid of one whose tasks may be stuck."""

    start: Callable[[], Executor]
    stop: Callable[[Executor, bool], None]  # the flag says that tasks are still running
    workers: int
    retries: int = 0
    task_timeout: float | None = None
    inline: bool = False  # tasks run in this process, while we wait for them
    one_executor: bool = False  # stands for all the workers, so a task cannot choose among them


class Launcher:
    """Runs tasks on a pool, retries those whose worker failed, and sends shared data once."""

    def __init__(self, pool: Pool, folder: str) -> None:
        self.pool = pool
        self.folder = folder
        self.on_wait: Callable[[], None] = signals.check
        self.warn: Callable[[str], None] = lambda _: None
        # Results by the digest of their task. Whoever saves a run sets this, and empties it.
        self.remembered: dict[str, Any] | None = None
        self.tasks_done = 0
        self.bytes_sent = 0
        self.seconds_waited = 0.0
        sizes = [pool.workers] if pool.one_executor else [1] * pool.workers
        self._links = [Link(workers) for workers in sizes]
        self._homes: dict[int, Link] = {}
        self._homeless: deque[Task] = deque()  # tasks that wait for whichever worker is free
        self._answered: queue.Queue[Link] = queue.Queue()  # an entry for each answer
        self._parcels = [Shared.of(each) for each in parcel.outgoing[-1:] if not pool.inline]
        self._inline_cache: dict[str, Any] = {}

    def share(self, value: Any) -> Any:
        """Return a stand-in to put among a task's arguments. Each worker gets the value once."""
        return Shared.of(value)

    def submit(
        self, label: str, function: Callable[..., Any], *arguments: Any, home: int | None = None
    ) -> Task:
        """Start a task in the background. `label` names it in errors.

        Tasks with the same `home` run on one worker, in order, and new homes are dealt to the
        workers in turn. A user's executor cannot do so, and a worker may be replaced, so a task
        must give the same result anywhere.
        """
        task = Task(label, *pickled((function, arguments)))
        if self.remembered is not None:
            task.digest = digest_of(task.call)
            if task.digest in self.remembered:
                task.result.append(self.remembered[task.digest])
                return task
        self._queue_for(home).append(task)
        if not self.pool.inline:
            self._dispatch()
        return task

    def result(self, task: Task) -> Any:
        """Wait for a task, and return what its function returned."""
        while not task.result:
            self.poll()
            self.on_wait()
        return task.result[0]

    def map(
        self, function: Callable[..., Any], calls: Iterable[tuple[str, tuple[Any, ...]]]
    ) -> list[Any]:
        """Return the results of a task for each (label, arguments) pair, in their order."""
        tasks = [self.submit(label, function, *arguments) for label, arguments in calls]
        return [self.result(task) for task in tasks]

    def keep_busy(self) -> None:
        """Hand queued background tasks to workers that have come free, without waiting."""
        if not self.pool.inline and not self._answered.empty():
            self.poll(0)

    def poll(self, seconds: float = POLL_SECONDS) -> None:
        """Wait a moment for running tasks, and deal with those that ended or overran."""
        start = time.monotonic()
        self._dispatch()
        with contextlib.suppress(queue.Empty):
            self._answered.put(self._answered.get(timeout=seconds))  # only to wait for one
        self.seconds_waited += time.monotonic() - start
        while not self._answered.empty():
            self._collect(self._answered.get())
        if self.pool.task_timeout:
            self._retry_late_tasks(self.pool.task_timeout, start)
        if not self.pool.inline:
            self._dispatch()

    def warm_up(self) -> None:
        """Start the workers now, so that they load while the caller does."""
        for link in self._links:
            link.executor = link.executor or self.pool.start()

    def drop_tasks(self) -> None:
        """Forget background tasks that have not been sent, and see the others out."""
        self._homeless.clear()
        for link in self._links:
            link.waiting.clear()
        while any(link.running or link.waiting for link in self._links):
            self.poll()
            self.on_wait()

    def close(self) -> None:
        """Let the workers release what tasks with a home have kept there, and stop them."""
        try:
            self._clean_up_homes()
        finally:
            for link in self._links:
                self._stop(link)

    def _queue_for(self, home: int | None) -> deque[Task]:
        if home is not None:
            link = self._homes.setdefault(home, self._links[len(self._homes) % len(self._links)])
            link.is_home = True
            return link.waiting
        return self._links[0].waiting if len(self._links) == 1 else self._homeless

    def _dispatch(self) -> None:
        """Keep a task behind each running one where it has no choice of worker, so none idles."""
        for link in self._links:
            if link.waiting:
                room = 1 if self.pool.inline else 2 * link.workers
                while link.waiting and len(link.running) < room:
                    self._send(link.waiting.popleft(), link)
            if self._homeless and not link.running:
                self._send(self._homeless.popleft(), link)

    def _send(self, task: Task, link: Link) -> None:
        if link.executor is None:
            self.warm_up()
        assert link.executor
        payloads = link.payloads([*self._parcels, *task.shared], resend=task.missed)
        parcels = [shared.digest for shared in self._parcels]
        request = worker.Request(task.call, payloads, link.cached(), parcels)
        self.bytes_sent += len(task.call) + sum(map(len, payloads.values()))
        future: Future[Any]
        try:
            if self.pool.inline:
                future = link.executor.submit(worker.run_with, request, self._inline_cache)
            else:
                future = link.executor.submit(worker.run, request, self.folder)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        task.running_since = None
        link.running[future] = task
        future.add_done_callback(lambda _: self._answered.put(link))

    def _collect(self, link: Link) -> None:
        """Take in the answers that have come over one link."""
        done = [future for future in link.running if future.done()]
        broken = [future for future in done if isinstance(future.exception(), BrokenExecutor)]
        for future in done:
            if future not in broken:
                task = link.running.pop(future)
                status, value = future.result()
                if status is Status.MISSING:
                    task.missed = True
                    link.waiting.appendleft(task)
                else:
                    self._accept(task, status, value)
        if broken:
            self._retry(link, link.at_work(), "a worker process died")

    def _accept(self, task: Task, status: Status, value: Any) -> None:
        if status is Status.REFUSED:
            raise InputError(value)
        if status is Status.FAILED:
            raise TaskError(f"{task.label} raised an error:\n\n{value}")
        result, posted = value
        task.result.append(result)
        for message in posted:
            notices.post(message)
        self.tasks_done += 1
        if self.remembered is not None:
            self.remembered[task.digest] = result

    def _retry_late_tasks(self, limit: float, now: float) -> None:
        for link in self._links:
            late = []
            for task in link.at_work():
                task.running_since = task.running_since or time.monotonic()
                if now - task.running_since > limit:
                    late.append(task)
            if late:
                self._retry(link, late, f"no result within launcher.task_timeout={limit:g} seconds")

    def _retry(self, link: Link, suspects: list[Task], reason: str) -> None:
        """Replace one executor, and queue its tasks for the new one. The others work on."""
        signals.check()
        for task in suspects:
            task.failures += 1
        tries = max(task.failures for task in suspects)
        if tries > self.pool.retries:
            link.is_home = False  # nothing is left there that could answer
            labels = "".join(f"\n  {task.label}" for task in suspects[:4])
            raise WorkerLostError(f"Gave up after {tries} tries: {reason}, during{labels}")
        self.warn(f"Tasks were retried on new workers, because {reason}.")
        link.waiting.extendleft(reversed(link.running.values()))
        self._stop(link)

    def _clean_up_homes(self) -> None:
        homes = [link for link in self._links if link.is_home]
        if homes and self.pool.inline:
            worker.clean_up()  # not as a task, which a pending signal would interrupt
            return
        for link in homes:
            if link.executor:
                with contextlib.suppress(BrokenExecutor):
                    link.running[link.executor.submit(worker.clean_up)] = Task("Closing", b"", [])
        wait([future for link in homes for future in link.running], CLEAN_UP_SECONDS)

    def _stop(self, link: Link) -> None:
        executor = link.executor
        busy = link.is_busy()
        link.detach()
        if executor is not None:
            self.pool.stop(executor, busy)
