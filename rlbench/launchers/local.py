"""Tasks in the calling process: the launcher for debuggers and profilers."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from rlbench.launchers.launcher import Pool
from rlbench.launchers.settings import LauncherSettings
from rlbench.system import signals


class InlineExecutor(Executor):
    """Runs each call at once, where a stop signal may interrupt it."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with signals.interruptible():
            future.set_result(fn(*args, **kwargs))
        return future


def pool(_: LauncherSettings | None = None) -> Pool:
    return Pool(InlineExecutor, lambda *_: None, workers=1, inline=True)
