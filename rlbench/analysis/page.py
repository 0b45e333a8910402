"""The report as files: one self-contained page, and its figures and tables by themselves."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from rlbench.analysis.figures import Picture
from rlbench.analysis.findings import Findings
from rlbench.analysis.playing import Film

FILE_NAME = "index.html"


def write(folder: Path, findings: Findings, pictures: list[Picture], films: list[Film]) -> None:
    files = {f"{name}.csv": text.encode() for name, text in findings.plotted.items()}
    drawn = []
    for picture in pictures:
        svg, files[f"{picture.name}.pdf"] = picture.figure.as_svg_and_pdf()
        drawn.append((picture, _address("image/svg+xml", svg)))
    for table in findings.tables:
        files[f"{table.name}.csv"] = table.as_csv().encode()
        files[f"{table.name}.tex"] = table.as_latex().encode()
    filmed = [(film, film.path and _address("video/mp4", film.path.read_bytes())) for film in films]
    files[FILE_NAME] = _render(findings, pictures=drawn, films=filmed).encode()
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _render(findings: Findings, **media: Any) -> str:
    groups = [group for comparison in findings.comparisons for group in comparison.groups]
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        finished=sum(len(group.scored) for group in groups),
        started=sum(len(group.runs) for group in groups),
        environments=len(findings.comparisons),
        flags=findings.flags,
        plotted=findings.plotted,
        tables=[table for table in findings.tables if table.rows],
        **media,
    )
