"""The manual's Markdown pages, and the links in them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE_DOCS = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "experiments/README.md")

FENCED_CODE = r"^```.*?^```"
# Code is matched too, so that what looks like a link inside it is passed over.
CODE_OR_LINK = re.compile(
    rf"{FENCED_CODE}|`[^`\n]*`|\]\((?!\w+:)(?P<target>[^)\s]+)\)", re.DOTALL | re.MULTILINE
)


class ManualError(Exception):
    """The manual cannot be built. The message names each page that needs mending."""


class Link(NamedTuple):
    """A link from a page to something in the repository."""

    written: str
    path: Path
    anchor: str


def all_pages(root: Path) -> list[Path]:
    """Return every Markdown file of the manual."""
    return [root / name for name in OUTSIDE_DOCS] + sorted((root / "docs").rglob("*.md"))


def read(page: Path) -> str:
    """Return a page's text, also if an editor has saved it with a byte order mark."""
    return page.read_text(encoding="utf-8-sig")


def links(page: Path, text: str | None = None) -> list[Link]:
    """Return the links of a page, or of a part of its text, in their order."""
    matches = CODE_OR_LINK.finditer(read(page) if text is None else text)
    return [_link(page, match["target"]) for match in matches if match["target"]]


def with_targets(page: Path, new_target: Callable[[Link], str]) -> str:
    """Return a page's text, with the target of each link replaced."""

    def replace(match: re.Match[str]) -> str:
        return f"]({new_target(_link(page, match['target']))})" if match["target"] else match[0]

    return CODE_OR_LINK.sub(replace, read(page))


def anchor_of(heading: str) -> str:
    """Return the anchor that git hosts give a heading."""
    return re.sub(r"[^\w-]", "", heading.strip().lower().replace(" ", "-"))


def broken_links(root: Path) -> list[str]:
    """Return a message for each link that leads to no file, or to no heading in its page."""
    messages = []
    for page in all_pages(root):
        for link in links(page):
            if fault := _fault(link, root):
                messages.append(f"{page.relative_to(root)}: the link to {link.written} {fault}.")
    return messages


def _fault(link: Link, root: Path) -> str | None:
    if not link.path.is_relative_to(root):
        return "leads out of the repository"
    if not link.path.exists():
        return "leads to no file"
    if link.anchor and link.anchor not in _anchors(link.path):
        return "leads to no heading"
    return None


def _anchors(path: Path) -> set[str]:
    if path.suffix != ".md":
        return set()
    prose = re.sub(FENCED_CODE, "", read(path), flags=re.DOTALL | re.MULTILINE)
    return {anchor_of(heading) for heading in re.findall(r"^#+ (.*)", prose, re.MULTILINE)}


def _link(page: Path, written: str) -> Link:
    name, _, anchor = written.partition("#")
    path = (page.parent / unquote(name)).resolve() if name else page
    return Link(written, path, anchor)
