"""The `logger` group: mirrors of a run folder, which is always the record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from rlbench.errors import require
from rlbench.runs.folder import RunFolder
from rlbench.settings import Positive, Schema


class Logger(Protocol):
    def log(self, row: dict[str, Any]) -> None: ...

    def close(self) -> None:
        """The run has ended, and `run.json` says how."""


class NoLogger:
    def log(self, row: dict[str, Any]) -> None:
        pass

    def close(self) -> None:
        pass


class TensorBoardLogger:
    """Writes `tensorboard/` anew from the metrics, so a continued run has no gap or repeat."""

    def __init__(self, folder: RunFolder) -> None:
        from torch.utils.tensorboard import SummaryWriter

        for stale in folder.path.glob("tensorboard/events.out.tfevents.*"):
            stale.unlink()
        self.folder, self.written = folder, 0
        self.writer = SummaryWriter(str(folder.path / "tensorboard"))
        for row in folder.metrics():
            self.log(row)

    def log(self, row: dict[str, Any]) -> None:
        again, self.written = row["iteration"] == self.written, row["iteration"]
        self._write({k: v for k, v in row.items() if "/" in k and not again}, row["steps"])

    def close(self) -> None:
        record = self.folder.record()
        self._write({f"test/{k}": v for k, v in (record["result"] or {}).items()}, record["steps"])
        self.writer.close()

    def _write(self, values: dict[str, Any], steps: int) -> None:
        for name, value in values.items():
            if isinstance(value, int | float):
                self.writer.add_scalar(name, value, steps)


@dataclass(frozen=True)
class LoggerSettings(Schema):
    name: str

    def check(self) -> None:
        pass

    def build(self, folder: RunFolder, say: Callable[[str], None]) -> Logger:
        return NoLogger()


@dataclass(frozen=True)
class TensorBoardSettings(LoggerSettings):
    def check(self) -> None:
        require("tensorboard", "tensorboard", "logger=tensorboard")

    def build(self, folder: RunFolder, say: Callable[[str], None]) -> Logger:
        return TensorBoardLogger(folder)


@dataclass(frozen=True)
class WandbSettings(LoggerSettings):
    project: str | None
    entity: str | None
    tags: list[str]
    mode: Literal["online", "offline"] | None
    video: bool
    timeout: Positive

    def build(self, folder: RunFolder, say: Callable[[str], None]) -> Logger:
        from rlbench.loggers.wandb_mirror import WandbLogger

        return WandbLogger(self, folder, say)
