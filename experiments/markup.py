"""What the generated pages share."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

from rlbench.loggers.progress import count

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
CPU_MARKS = {"znver3 AVX2": " †", "skylake-avx512 AVX-512": " ‡"}


def markdown(header: str, rows: Iterable[Iterable[object]]) -> str:
    names = header.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    if len(lines) == 2:
        return "**Not measured.**"
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def number(value: float | str) -> str:
    value = float(value)
    return count(value) if abs(value) >= 10_000 else f"{value:,.{1 if abs(value) >= 5 else 3}f}"


def fill(template: str, **values: object) -> str:
    text = (HERE / template).read_text()
    return jinja2.Template(text, keep_trailing_newline=True).render(values)
