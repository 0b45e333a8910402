"""What the generated pages share."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

from rlbench.loggers.progress import count

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
CPU_MARKS = {"znver3 AVX2": "†", "skylake-avx512 AVX-512": "‡", "icelake-server AVX-512": "§"}


def markdown(header: str, rows: Iterable[Iterable[object]]) -> str:
    names = header.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    if len(lines) == 2:
        return "**Not measured.**"
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def number(value: float | str) -> str:
    value = float(value)
    return count(value) if abs(value) >= 10_000 else f"{value:,.{1 if abs(value) >= 5 else 3}f}"


def on_cpus(figure: object, runs: Iterable[dict[str, str]]) -> str:
    """With the mark of each CPU that the runs were made on. The usual one has none."""
    cpus = {run["cpu"] for run in runs}
    return f"{figure} {''.join(mark for cpu, mark in CPU_MARKS.items() if cpu in cpus)}".strip()


def fill(template: str, **values: object) -> str:
    text = (HERE / template).read_text()
    return jinja2.Template(text, keep_trailing_newline=True).render(values)
