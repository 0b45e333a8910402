"""The report as files: one self-contained page, its figures and tables, and its runs' pages."""

import re
from pathlib import Path

from rlbench.analysis import run_pages, templates
from rlbench.analysis.figures import Picture
from rlbench.analysis.findings import Findings
from rlbench.analysis.latex import as_latex
from rlbench.analysis.playing import Films

FILE_NAME = "index.html"
TITLE = b"<title>rlbench report</title>"
# A page links to every file of its report, and so tells the next report which files to remove.
_LINKED_FILE = re.compile(
    rb'<a href="(\w+\.(?:csv|tex|pdf)|videos/[\w.-]+\.mp4|pages/[\w-]+\.html)"'
)


def write(
    folder: Path, findings: Findings, pictures: list[Picture], films: Films, reload: int = 0
) -> None:
    """Write a report in place of any earlier one. The user's own files in the folder stay.

    A browser will `reload` its pages after so many seconds, or never if that is 0.
    """
    files = {f"{name}.csv": text.encode() for name, text in findings.plotted.items()}
    drawn = []
    for picture in pictures:
        svg, pdf = picture.figure.as_svg_and_pdf()
        files[f"{picture.name}.pdf"] = pdf
        drawn.append((picture, templates.data_url("image/svg+xml", svg)))
    for table in findings.tables:
        files[f"{table.name}.csv"] = table.as_csv().encode()
        files[f"{table.name}.tex"] = as_latex(table).encode()
    files |= {film.file: film.content for film in films.all if film.content}
    groups = run_pages.list_groups(findings)
    index = templates.render(
        "report.html",
        finished=sum(seed.run.score is not None for group in groups for seed in group.seeds),
        started=sum(len(group.seeds) for group in groups),
        environments=len(findings.comparisons),
        flags=findings.flags,
        plotted=findings.plotted,
        tables=[table for table in findings.tables if table.rows],
        pictures=drawn,
        films=[(film, templates.data_url("video/mp4", film.content)) for film in films.of_groups],
        groups=groups,
        files=sorted(files),
        reload=reload,
    )

    stale = _files_of_report_in(folder) - files.keys()
    for name, content in files.items():
        _write_if_changed(folder / name, content)
    for name, page in run_pages.render_all(groups, films.all, findings.censor, reload):
        _write_if_changed(folder / name, page.encode(errors="replace"))
        stale.discard(name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    _write_if_changed(folder / FILE_NAME, index.encode())


def _files_of_report_in(folder: Path) -> set[str]:
    path = folder / FILE_NAME
    page = path.read_bytes() if path.is_file() else b""
    return {name.decode() for name in _LINKED_FILE.findall(page)} if TITLE in page else set()


def _write_if_changed(path: Path, content: bytes) -> None:
    """Leave an equal file alone, so that a paper's build does not take it for a new one."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")  # A browser may be reading the file.
        partial.write_bytes(content)
        partial.replace(path)
