"""The root's link to one executor: the tasks that are bound for it, and what its workers hold."""

from collections import deque
from concurrent.futures import Executor, Future
from typing import Any

from rlbench.launchers.task import Shared, Task

CACHED = 6  # shared values that a worker keeps: those that its tasks used last


class Link:
    """With one worker behind it, a link knows that worker's cache, and no task ever misses."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.executor: Executor | None = None
        self.waiting: deque[Task] = deque()
        self.running: dict[Future[Any], Task] = {}
        self.is_home = False  # to some task, so its worker may have something to clean up
        self._copies_sent: dict[str, int] = {}  # by digest, the least recently used first

    def at_work(self) -> list[Task]:
        """Return the tasks that have begun. Executors start them in order, so they are oldest."""
        return list(self.running.values())[: self.workers]

    def payloads(self, needed: list[Shared], resend: bool) -> dict[str, bytes]:
        """Return the values that must travel with a task, and note that they have."""
        payloads = {}
        for shared in needed:
            copies = self._copies_sent.pop(shared.digest, 0)
            if resend or copies < self.workers:
                payloads[shared.digest] = shared.payload
                copies += 1
            self._copies_sent[shared.digest] = copies
        for digest in self.cached()[: -max(CACHED, len(needed))]:
            del self._copies_sent[digest]
        return payloads

    def cached(self) -> list[str]:
        """Return the digests of the shared values that the workers are to keep."""
        return list(self._copies_sent)

    def is_busy(self) -> bool:
        return any(not future.done() for future in self.running)

    def detach(self) -> None:
        """Forget the executor, with its running tasks and its workers' caches."""
        self.executor = None
        self.running.clear()
        self._copies_sent.clear()
