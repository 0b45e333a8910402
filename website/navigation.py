"""The site's navigation, which is read from the pages that a git host's reader navigates by.

Each heading under "Manual" in the README is a section, with the pages that are linked below it.
The pages in a folder such as `docs/algorithms/` go under `docs/algorithms.md`, which links to them.
"""

import re
from pathlib import Path

from website import pages

MANUAL_HEADING = "\n## Manual\n"


def sections(root: Path) -> dict[str, list[Path]]:
    """Return the pages of each section, by its title."""
    readme = root / "README.md"
    manual = pages.read(readme).partition(MANUAL_HEADING)[2]
    found = {}
    for section in re.split(r"^### ", manual, flags=re.MULTILINE)[1:]:
        title, _, text = section.partition("\n")
        found[title] = list(dict.fromkeys(link.path for link in pages.links(readme, text)))
    return found


def subpages(page: Path) -> list[Path]:
    """Return the pages that a page links to in the folder of its own name."""
    folder = page.with_suffix("")
    linked = (link.path for link in pages.links(page))
    below = (path for path in linked if path.parent == folder and path.suffix == ".md")
    return list(dict.fromkeys(below))


def missing_pages(root: Path) -> list[str]:
    """Return a message for each page that the navigation does not reach."""
    everything = pages.all_pages(root)
    reached = {root / "README.md"}.union(*sections(root).values(), *map(subpages, everything))
    messages = []
    for page in everything:
        if page not in reached:
            parent = page.parent.with_suffix(".md")
            place = parent.relative_to(root) if parent in everything else "README.md, under Manual"
            messages.append(
                f"{page.relative_to(root)}: is missing from the navigation. Link to it in {place}."
            )
    return messages
