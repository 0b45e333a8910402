"""A table of the report, for the page, CSV and LaTeX. In each, users' text stays text."""

import csv
import io
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from rlbench.analysis.statistics import ENOUGH_SEEDS

DAGGER = "†"
FEW_SEEDS = f"From fewer than {ENOUGH_SEEDS} seeds, so the interval is too narrow to rely on."
_HEADINGS = ("environment", "scores")
_FORMULA = re.compile(r"\s*[=+@]|\s*-(?![\d.e-]*$)|[\t\r]")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        DAGGER: r"$^\dagger$",
        "\n": " ",
        "\r": " ",
    }
)


class Interval(NamedTuple):
    """An estimate as a cell. It takes three columns in CSV, and one elsewhere."""

    value: float
    low: float
    high: float
    seeds: int
    absent: str = "n/a"  # what stands for a value that is NaN

    @property
    def is_doubtful(self) -> bool:
        return self.seeds < ENOUGH_SEEDS and not math.isnan(self.low)


class Steps(float):
    """A number that is shown as 2.5M."""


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
    rows: list[list[Any]]
    stacked: bool = False  # whether intervals go below their values, to save width

    @property
    def footnote(self) -> str:
        intervals = (value for row in self.rows for value in row if isinstance(value, Interval))
        return f"{DAGGER} {FEW_SEEDS}" if any(value.is_doubtful for value in intervals) else ""

    def cells(self) -> list[list[Cell]]:
        return [[_cell(value) for value in row] for row in self.rows]

    def texts(self) -> list[list[str]]:
        return [[" ".join(cell).strip() for cell in row] for row in self.cells()]

    def numeric(self) -> list[bool]:
        first = (self.rows or [self.header])[0]
        return [isinstance(value, int | float | Interval) for value in first]

    def as_csv(self) -> str:
        first = (self.rows or [self.header])[0]
        several = sum(isinstance(value, Interval) for value in first) > 1
        header = []
        for name, value in zip(self.header, first, strict=True):
            ends = ("low", "high") if isinstance(value, Interval) else ()
            header += [name, *(f"{name} {end}" if several else end for end in ends)]
        return as_csv(header, [[part for v in row for part in _parts(v)] for row in self.rows])

    def as_latex(self) -> str:
        """Rows that begin alike get that as a heading, which saves a column."""
        firsts = [row[0] for row in self.rows]
        start = int(self.header[0] in _HEADINGS and len(set(firsts)) < len(firsts))
        numeric = self.numeric()[start:]

        def line(cells: list[Cell]) -> str:
            return " & ".join(map(_latex, cells[start:], numeric)) + r" \\"

        def across(style: str, text: str) -> str:
            return rf"\multicolumn{{{len(numeric)}}}{{l}}{{{style} {text.translate(_LATEX)}}} \\"

        lines = [
            r"% Needs \usepackage{booktabs}",
            f"% {self.caption}",
            rf"\begin{{tabular}}{{{''.join('r' if number else 'l' for number in numeric)}}}",
            r"\toprule",
            line([Cell(name) for name in self.header]),
            *([] if start else [r"\midrule"]),
        ]
        for index, cells in enumerate(self.cells()):
            if start and (not index or firsts[index] != firsts[index - 1]):
                lines += [r"\midrule", across(r"\itshape", cells[0].text)]
            if self.stacked and any(cell.interval for cell in cells):
                lines.append(line([Cell(cell.text) for cell in cells]) + "[-0.5ex]")
                cells = [Cell("", cell.interval) for cell in cells]
            lines.append(line(cells))
        notes = [across(r"\footnotesize", self.footnote)] if self.footnote else []
        return "\n".join([*lines, r"\bottomrule", *notes, r"\end{tabular}", ""])


def as_csv(header: list[str], rows: list[list[Any]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(
        [_for_spreadsheets(value) for value in row] for row in (header, *rows)
    )
    return file.getvalue()


def compact(number: float) -> str:
    """To three digits, as in 0.25, 950, 12.5k and 200M."""
    number = float(f"{number:.3g}")
    power = min(int(math.log10(max(abs(number), 1))) // 3, 4)
    return f"{number / 1000**power:g}{' kMGT'[power]}".strip()


def show(value: Any, magnitude: float | None = None) -> str:
    """A number has the fewer decimals the larger it is, or `magnitude` if that is given."""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else "never"
    if isinstance(value, Steps):
        return compact(value)
    size = abs(value) if magnitude is None else magnitude
    return f"{value:z,.{0 if size >= 100 else 1 if size >= 10 else 2}f}"


def _cell(value: Any) -> Cell:
    if not isinstance(value, Interval):
        return Cell(show(value))
    if math.isnan(value.value):
        return Cell(value.absent)
    if math.isnan(value.low):
        return Cell(show(value.value))
    middle, low, high = (show(part, max(map(abs, value[:3]))) for part in value[:3])
    return Cell(middle, f"[{low}, {high}]{DAGGER * value.is_doubtful}")


def _parts(value: Any) -> tuple[Any, ...]:
    return value[:3] if isinstance(value, Interval) else (value,)


def _latex(cell: Cell, numeric: bool) -> str:
    text = cell.text.translate(_LATEX)
    if cell.interval:
        text += rf" {{\scriptsize {cell.interval.translate(_LATEX)}}}"
    return text.replace("-", "$-$") if numeric else text


def _for_spreadsheets(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a quote before it."""
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
