"""Pages that show the repository's other files, such as those in `conf/`, as a git host would."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from website import pages

FOLDER_PAGE = "files.md"
LANGUAGES = {".yaml": "yaml", ".py": "python", ".sbatch": "bash"}  # Other files are downloaded.


class Folders:
    """Gathers the files that the manual links to, and gives each of their folders a page."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.downloads: set[Path] = set()  # Pictures are among them.
        self._entries: dict[Path, set[Path]] = defaultdict(set)

    def add(self, path: Path) -> tuple[Path, str]:
        """Take a file or a whole folder in. Return the path that shows it, and the anchor there."""
        if path.is_dir():
            self._entries[path] |= {entry for entry in path.iterdir() if entry.name[0] != "."}
            self._entries[path].discard(path / "__pycache__")
            for entry in list(self._entries[path]):
                self.add(entry)
            return path / FOLDER_PAGE, ""
        if path.suffix in LANGUAGES:
            self._entries[path.parent].add(path)
            return path.parent / FOLDER_PAGE, pages.anchor_of(path.name)
        self.downloads.add(path)
        return path, ""

    def pages(self) -> Iterator[tuple[Path, str]]:
        """Yield the path and the Markdown of each folder's page."""
        for folder, entries in self._entries.items():
            shown = sorted(entry for entry in entries if entry.suffix in LANGUAGES)
            listed = sorted(entries - set(shown))
            blocks = [
                "---\norphan: true\n---",  # It is outside the navigation.
                f"# `{folder.relative_to(self.root).as_posix()}/`",
                "\n".join(map(_list_item, listed)),
                *map(_section, shown),
            ]
            yield folder / FOLDER_PAGE, "\n\n".join(blocks) + "\n"


def _list_item(entry: Path) -> str:
    if entry.is_dir():
        return f"- [`{entry.name}/`](<{entry.name}/{FOLDER_PAGE}>)"
    return f"- [`{entry.name}`](<{entry.name}>)"


def _section(file: Path) -> str:
    fence = "`" * 8  # It is longer than any in the file.
    return f"## `{file.name}`\n\n{fence}{LANGUAGES[file.suffix]}\n{pages.read(file)}\n{fence}"
