"""A table of the report, and its text on the page and in CSV. Users' text stays text."""

import csv
import io
import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rlbench.analysis.numbers import compact, show
from rlbench.analysis.statistics import ENOUGH_SEEDS

DAGGER = "†"
DOUBLE_DAGGER = "‡"
FOOTNOTES = {
    DAGGER: f"From fewer than {ENOUGH_SEEDS} seeds, so the interval is too narrow to rely on.",
    DOUBLE_DAGGER: "With runs that failed, which count as the worst.",
}
_FORMULA = re.compile(r"\s*[=+@]|\s*-(?![\d.e-]*$)|[\t\r]")


class Interval(NamedTuple):
    """An estimate as a cell. It takes three columns in CSV, and one elsewhere."""

    value: float
    low: float  # NaN with a single seed, as is `high`
    high: float
    seeds: int
    with_failures: bool = False
    absent: str = "n/a"  # what stands for a value that is NaN

    @property
    def marks(self) -> str:
        """The signs of the footnotes that apply to it."""
        if math.isnan(self.value):
            return ""
        is_doubtful = self.seeds < ENOUGH_SEEDS and not math.isnan(self.low)
        return DAGGER * is_doubtful + DOUBLE_DAGGER * self.with_failures


class Return(NamedTuple):
    """A single return, shown finely enough to tell it from others that are `spread` away."""

    value: float
    spread: float


class Steps(float):
    """A number that is shown as 2.5M."""


Value = str | int | float | Interval | Return


class Cell(NamedTuple):
    """A value as it is shown."""

    text: str
    interval: str = ""


@dataclass(frozen=True)
class Table:
    """Rows under a header. Those that begin alike belong together."""

    name: str  # of its files
    title: str
    caption: str
    header: list[str]
    rows: list[list[Value]]
    stacked: bool = False  # whether intervals go below their values, to save width

    @property
    def footnotes(self) -> list[str]:
        """The footnotes that some cell has a mark for."""
        intervals = [value for row in self.rows for value in row if isinstance(value, Interval)]
        marks = "".join(interval.marks for interval in intervals)
        return [f"{mark} {text}" for mark, text in FOOTNOTES.items() if mark in marks]

    def cells(self) -> list[list[Cell]]:
        """Return the rows as they are shown."""
        shown = []
        for _, block in itertools.groupby(self.rows, key=lambda row: row[0]):
            rows = list(block)
            columns = list(zip(*rows, strict=True))
            shown += [list(map(_cell, row, columns)) for row in rows]
        return shown

    def texts(self) -> list[list[str]]:
        """Return the rows with one string for each cell."""
        return [[" ".join(cell).strip() for cell in row] for row in self.cells()]

    def numeric(self) -> list[bool]:
        """Return for each column whether it holds numbers."""
        return [not isinstance(value, str) for value in self._first_row]

    def as_csv(self) -> str:
        """Return the table with all digits, and the ends of each interval in columns."""
        has_several = sum(isinstance(value, Interval) for value in self._first_row) > 1
        header = []
        for name, value in zip(self.header, self._first_row, strict=True):
            header.append(name)
            if isinstance(value, Interval):
                header += [f"{name} {end}" if has_several else end for end in ("low", "high")]
        rows = [[part for value in row for part in _parts(value)] for row in self.rows]
        return as_csv(header, rows)

    @property
    def _first_row(self) -> Sequence[Value]:
        return self.rows[0] if self.rows else self.header


def as_csv(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> str:
    """Return the text of a CSV file that a spreadsheet can open safely."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([_for_spreadsheets(value) for value in row] for row in (header, *rows))
    return file.getvalue()


def _cell(value: Value, column: Sequence[Value]) -> Cell:
    if isinstance(value, Interval):
        return _interval_cell(value, column)
    if isinstance(value, Return):
        return Cell(show(value.value, value.spread))
    if isinstance(value, Steps) and math.isfinite(value):
        return Cell(compact(value))
    if isinstance(value, float):
        return Cell(show(value))
    return Cell(f"{value:,}" if isinstance(value, int) else value)


def _interval_cell(interval: Interval, column: Sequence[Value]) -> Cell:
    """Show enough digits to tell its ends apart, or if it has no width, to tell it from others."""
    if math.isnan(interval.value):
        return Cell(interval.absent)
    spread = interval.high - interval.low
    if math.isnan(spread) or math.isclose(interval.low, interval.high):
        others = [other.value for other in column if isinstance(other, Interval)]
        distinct = [other for other in others if not math.isclose(other, interval.value)]
        gaps = [abs(other - interval.value) for other in distinct if not math.isnan(other)]
        spread = min(gaps, default=0.0)
    if math.isnan(interval.low):
        return Cell(show(interval.value, spread) + interval.marks)
    numbers = (interval.value, interval.low, interval.high)
    size = max(map(abs, numbers))
    value, low, high = (show(number, spread, size) for number in numbers)
    return Cell(value, f"[{low}, {high}]{interval.marks}")


def _parts(value: Value) -> tuple[str | float, ...]:
    if isinstance(value, Interval):
        return value.value, value.low, value.high
    return (value.value if isinstance(value, Return) else value,)


def _for_spreadsheets(value: str | float) -> str | float:
    """Put a quote before text that a spreadsheet would run as a formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
