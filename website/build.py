"""Copies the manual into a temporary folder as Sphinx wants it, and runs Sphinx there."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from website import navigation, pages
from website.folders import Folders

HERE = Path(__file__).parent
# A git host shows the list of public names for this link, and the site shows their reference.
PUBLIC_NAMES = "rlbench/__init__.py"
RENAMED = {"README.md": "index.md", PUBLIC_NAMES: "reference.rst"}


def build(root: Path, out: Path) -> Path:
    """Write the site in place of the folder `out`, and return its first page."""
    if faults := pages.broken_links(root) + navigation.missing_pages(root):
        raise pages.ManualError("\n".join(faults))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        html = Path(folder, "html")
        Sources(root, source).write()
        sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning"]
        options = [f"--conf-dir={HERE}", f"--doctree-dir={folder}/trees"]
        if subprocess.run([*sphinx, *options, source, html], cwd=root).returncode:
            raise pages.ManualError("Sphinx could not build the site. Its warnings are above.")
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(html, out)
    return out / "index.html"


class Sources:
    """The folder that Sphinx reads. It is laid out like the repository."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder = folder
        self.pages = pages.all_pages(root)
        self.folders = Folders(root)

    def write(self) -> None:
        """Write the pages with their navigation, and all that they link to."""
        for page in self.pages:
            self._write(page, self._text(page).encode())
        self._write(self.root / PUBLIC_NAMES, (HERE / "reference.rst").read_bytes())
        for page, text in self.folders.pages():
            self._write(page, text.encode())
        for file in self.folders.downloads.difference(self.pages):
            self._write(file, file.read_bytes())

    def _text(self, page: Path) -> str:
        text = pages.with_targets(page, lambda link: self._target(page, link))
        if page == self.root / "README.md":
            sections = navigation.sections(self.root)
        else:
            sections = {"": navigation.subpages(page)}
        for title, entries in sections.items():
            names = [self._relative(page, entry) for entry in entries if self._is_page(entry)]
            options = [":hidden:", f":caption: {title}"] if title else [":hidden:"]
            if names:
                text += "\n".join(["", "```{toctree}", *options, *names, "```", ""])
        return text

    def _target(self, page: Path, link: pages.Link) -> str:
        """Return where a link leads on the site."""
        if self._is_page(link.path):
            path, anchor = link.path, link.anchor
        else:
            path, anchor = self.folders.add(link.path)
        return self._relative(page, path) + (f"#{anchor}" if anchor else "")

    def _is_page(self, path: Path) -> bool:
        return path in self.pages or path == self.root / PUBLIC_NAMES

    def _relative(self, page: Path, path: Path) -> str:
        return os.path.relpath(self._place(path), self._place(page).parent)

    def _place(self, path: Path) -> Path:
        name = path.relative_to(self.root).as_posix()
        return self.folder / RENAMED.get(name, name)

    def _write(self, path: Path, content: bytes) -> None:
        place = self._place(path)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(content)
