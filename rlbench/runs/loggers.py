"""The `logger` group: mirrors of a run folder, which is always the record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlbench.runs.folder import RunFolder
from rlbench.settings import Schema


class Logger:
    """Logs nothing."""

    def log(self, row: dict[str, Any]) -> None:
        pass

    def close(self) -> None:
        """The run has ended, and `run.json` says how."""


@dataclass(frozen=True)
class LoggerSettings(Schema):
    name: str

    def check(self) -> None:
        pass

    def build(self, folder: RunFolder, warn: Callable[[str], None]) -> Logger:
        return Logger()
