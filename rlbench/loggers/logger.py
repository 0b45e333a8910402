"""The Logger seam: a mirror of a run folder, which is always the record."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from rlbench import registry
from rlbench.loggers.settings import LoggerSettings


class StoredRun(Protocol):
    """What a logger reads of a run folder."""

    path: Path
    policy_file: Path

    def record(self) -> dict[str, Any]: ...

    def config(self) -> dict[str, Any]: ...

    def metrics(self) -> list[dict[str, Any]]: ...

    def variant(self) -> str:
        """The same for runs that differ only in their seed."""


class Logger:
    """Mirrors nothing. It is `logger=none`, and the base of the others."""

    def __init__(self, settings: Any, folder: StoredRun, say: Callable[[str], None]) -> None:
        self.folder = folder
        self.say = say

    def log(self, row: dict[str, Any]) -> None:
        """Take the newest row of the metrics."""

    def close(self) -> None:
        """The run has ended, and `run.json` says how."""


def open_logger(settings: LoggerSettings, folder: StoredRun, say: Callable[[str], None]) -> Logger:
    """Return the logger that the settings choose, for one run folder."""
    logger: Logger = registry.implementation("logger", settings.name)(settings, folder, say)
    return logger
