"""The report as files: one self-contained page, and its figures and tables by themselves."""

import base64
from pathlib import Path

import jinja2

from rlbench.analysis import figures
from rlbench.analysis.comparison import Comparison
from rlbench.analysis.tables import Table

FILE_NAME = "index.html"


def all_flags(comparisons: list[Comparison], damaged: list[str]) -> list[tuple[str, str]]:
    """Pairs of a subject and a caution."""
    flags = [(c.label, " ".join(found)) for c in comparisons if (found := c.flags())]
    if len(comparisons) > figures.MAX_PANELS:
        flags.append(("Figures", f"Only the first {figures.MAX_PANELS} environments are drawn."))
    return flags + [("Skipped", problem) for problem in damaged]


def write(
    folder: Path, comparisons: list[Comparison], tables: list[Table], damaged: list[str]
) -> Path:
    pictures = list(figures.make_figures(comparisons))
    groups = [group for comparison in comparisons for group in comparison.groups]
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        finished=sum(len(group.scored) for group in groups),
        started=sum(len(group.runs) for group in groups),
        environments=len(comparisons),
        flags=all_flags(comparisons, damaged),
        pictures=[(picture, base64.b64encode(picture.svg).decode()) for picture in pictures],
        tables=tables,
    )
    folder.mkdir(parents=True, exist_ok=True)
    for picture in pictures:
        (folder / f"{picture.name}.pdf").write_bytes(picture.pdf)
    for table in tables:
        (folder / f"{table.name}.csv").write_text(table.as_csv(), encoding="utf-8")
        (folder / f"{table.name}.tex").write_text(table.as_latex(), encoding="utf-8")
    (folder / FILE_NAME).write_text(page, encoding="utf-8")
    return folder / FILE_NAME
