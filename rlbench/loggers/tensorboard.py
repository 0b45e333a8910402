"""Mirroring a run folder to TensorBoard."""

from collections.abc import Callable
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from rlbench.loggers.logger import Logger, StoredRun
from rlbench.system.plain import flatten


class TensorBoardLogger(Logger):
    """Writes `tensorboard/` anew from the metrics, so a continued run has no gap or repeat."""

    def __init__(self, settings: Any, folder: StoredRun, say: Callable[[str], None]) -> None:
        super().__init__(settings, folder, say)
        for stale in folder.path.glob("tensorboard/events.out.tfevents.*"):
            stale.unlink()
        self.written = 0
        self.writer = SummaryWriter(str(folder.path / "tensorboard"))
        for row in folder.metrics():
            self.log(row)

    def log(self, row: dict[str, Any]) -> None:
        again = row["iteration"] == self.written
        self.written = row["iteration"]
        self._write({k: v for k, v in row.items() if "/" in k and not again}, row["steps"])

    def close(self) -> None:
        record = self.folder.record()
        self._write(dict(flatten(record["result"] or {}, "test/")), record["steps"])
        self.writer.close()

    def _write(self, values: dict[str, Any], steps: int) -> None:
        for name, value in values.items():
            if isinstance(value, int | float):
                self.writer.add_scalar(name, value, steps)
