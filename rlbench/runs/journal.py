"""What a run writes of itself as it goes: its record, its rows and its warnings."""

import time
from typing import Any

from rlbench.loggers.progress import Progress
from rlbench.runs.diagnosis import diagnose_folder
from rlbench.runs.folder import RunFolder
from rlbench.runs.tally import Row, Tally
from rlbench.system import notices
from rlbench.usercode import arguments

LOST_ROWS_WARNING = (
    "metrics.jsonl was damaged, and has lost {:,} of its rows. The curves have a gap; the policy "
    "and the result are not affected."
)


class Journal:
    """A run's tally and clock, with the folder and the progress line that show them."""

    def __init__(self, folder: RunFolder, record: dict[str, Any], progress: Progress) -> None:
        self.folder = folder
        self.record = record
        self.progress = progress
        self.tally = Tally()
        self.start_clock()
        notices.take()  # These are of whatever this process did before.

    def start_clock(self) -> None:
        self._started = time.monotonic() - self.tally.seconds

    def clock(self) -> float:
        """Return the seconds that the run has trained, in this process and in earlier ones."""
        return time.monotonic() - self._started

    def warn(self, message: str) -> None:
        """Show and keep a warning, once."""
        message = arguments.without_variables(message)
        if message not in self.tally.warnings:
            self.tally.warnings.append(message)
            self.record["warnings"] = self.tally.warnings  # A run may fail before it is saved.
            self.progress.say(f"Warning: {message}")

    def take_notices(self) -> None:
        for message in notices.take():
            self.warn(message)

    def diagnose(self) -> None:
        """Enter in the record the known failures that the rows show."""
        self.record["diagnoses"] = [found._asdict() for found in diagnose_folder(self.folder)]

    def add_row(self, steps: int, metrics: Row) -> Row:
        """Count an iteration of so many steps, and append its row to the metrics."""
        tally, now = self.tally, self.clock()
        seconds = now - (tally.row["time/seconds"] if tally.row else 0.0)
        row = {
            "iteration": tally.iterations + 1,
            "steps": tally.steps + steps,
            **metrics,
            "time/seconds": now,
            "time/steps_per_second": steps / max(seconds, 1e-9),
        }
        self.folder.append_row(row)
        tally.iterations += 1
        tally.steps += steps
        tally.seconds = now
        tally.row = row
        tally.unvalidated = None
        return row

    def rewind_rows(self) -> None:
        """Drop the rows that were written after the tally's last."""
        if lost := self.tally.iterations - self.folder.end_rows_with(self.tally.row):
            self.warn(LOST_ROWS_WARNING.format(lost))

    def write_record(self) -> None:
        """Bring `run.json` up to the tally."""
        tally, best = self.tally, self.tally.best
        self.record.update(
            steps=tally.steps,
            iterations=tally.iterations,
            seconds=self.clock(),
            validation=best and {"return_mean": best["score"], "iteration": best["iteration"]},
            warnings=tally.warnings,
        )
        self.folder.write_record(self.record)
