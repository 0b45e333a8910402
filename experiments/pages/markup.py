"""What the generated pages share."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

from rlbench.loggers.progress import count

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"
CPU_NAMES = {
    "znver3 AVX2": "Zen 3",
    "icelake-server AVX-512": "Ice Lake",
}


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


def cpus(runs: Iterable[dict[str, str]]) -> str:
    """Return the names of the CPUs that some runs had."""
    return " and ".join(sorted({CPU_NAMES.get(run["cpu"], run["cpu"]) for run in runs}))


def fill(template: str, **values: object) -> str:
    """Return the page that a Jinja template in this folder makes of some values."""
    text = (HERE / template).read_text()
    return jinja2.Template(text, keep_trailing_newline=True).render(values)
