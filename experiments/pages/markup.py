"""What the generated pages share."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

from rlbench.loggers.progress import count

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"
CPU_MARKS = {"znver3 AVX2": "†", "skylake-avx512 AVX-512": "‡", "icelake-server AVX-512": "§"}


def markdown(header: str, rows: Iterable[Iterable[object]]) -> str:
    """Return a Markdown table. `header` has the names of its columns, between commas."""
    names = header.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    if len(lines) == 2:
        return "**Not measured.**"
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def number(value: float | str) -> str:
    """Return a figure of a table as the pages show it."""
    value = float(value)
    if abs(value) >= 10_000:
        return count(value)
    return f"{value:,.1f}" if abs(value) >= 5 else f"{value:.3f}"


def on_cpus(figure: object, runs: Iterable[dict[str, str]]) -> str:
    """Return a figure with the mark of each CPU that its runs had. The usual one has none."""
    cpus = {run["cpu"] for run in runs}
    return f"{figure} {''.join(mark for cpu, mark in CPU_MARKS.items() if cpu in cpus)}".strip()


def fill(template: str, **values: object) -> str:
    """Return the page that a Jinja template in this folder makes of some values."""
    text = (HERE / template).read_text()
    return jinja2.Template(text, keep_trailing_newline=True).render(values)
