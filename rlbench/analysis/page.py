"""The report as files: one self-contained page, and its figures and tables by themselves."""

import base64
import re
from pathlib import Path

import jinja2

from rlbench.analysis.figures import Picture
from rlbench.analysis.findings import Findings
from rlbench.analysis.latex import as_latex
from rlbench.analysis.playing import Film

FILE_NAME = "index.html"
TITLE = b"<title>rlbench report</title>"
# A page links to every file of its report, and so tells the next report which files to remove.
_LINKED_FILE = re.compile(rb'<a href="(\w+\.(?:csv|tex|pdf)|videos/[\w.-]+\.mp4)">')


def write(folder: Path, findings: Findings, pictures: list[Picture], films: list[Film]) -> None:
    """Write a report in place of any earlier one. The user's own files in the folder stay."""
    files = {f"{name}.csv": text.encode() for name, text in findings.plotted.items()}
    drawn = []
    for picture in pictures:
        svg, pdf = picture.figure.as_svg_and_pdf()
        files[f"{picture.name}.pdf"] = pdf
        drawn.append((picture, _data_url("image/svg+xml", svg)))
    for table in findings.tables:
        files[f"{table.name}.csv"] = table.as_csv().encode()
        files[f"{table.name}.tex"] = as_latex(table).encode()
    files |= {film.file: film.content for film in films if film.content}
    page = _render(findings, drawn, films, sorted(files))

    for name in _files_of_report_in(folder) - files.keys():
        (folder / name).unlink(missing_ok=True)
    for name, content in (files | {FILE_NAME: page.encode()}).items():
        _write_if_changed(folder / name, content)


def _files_of_report_in(folder: Path) -> set[str]:
    path = folder / FILE_NAME
    page = path.read_bytes() if path.is_file() else b""
    return {name.decode() for name in _LINKED_FILE.findall(page)} if TITLE in page else set()


def _write_if_changed(path: Path, content: bytes) -> None:
    """Leave an equal file alone, so that a paper's build does not take it for a new one."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _render(
    findings: Findings, drawn: list[tuple[Picture, str]], films: list[Film], files: list[str]
) -> str:
    groups = [group for comparison in findings.comparisons for group in comparison.groups]
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(
        finished=sum(len(group.finished) for group in groups),
        started=sum(len(group.runs) for group in groups),
        environments=len(findings.comparisons),
        flags=findings.flags,
        plotted=findings.plotted,
        tables=[table for table in findings.tables if table.rows],
        pictures=drawn,
        films=[(film, _data_url("video/mp4", film.content)) for film in films],
        files=files,
    )
