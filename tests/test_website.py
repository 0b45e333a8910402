"""The manual's links and navigation are whole, on a git host and on the site."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest

import rlbench
from tests.helpers import ROOT
from website import navigation, pages
from website.build import build


def test_every_link_leads_somewhere():
    assert not (faults := pages.broken_links(ROOT)), "\n".join(faults)


def test_every_page_is_in_the_navigation():
    assert not (faults := navigation.missing_pages(ROOT)), "\n".join(faults)


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r":: rlbench\.(\w+)", (ROOT / "website/reference.rst").read_text())
    assert not (missing := set(rlbench.__all__) - set(listed)), f"website/reference.rst: {missing}"


@pytest.fixture
def manual(project):
    """A small manual with nothing wrong in it."""
    root = project.resolve() / "repository"
    (root / "docs/zoo").mkdir(parents=True)
    (root / "experiments").mkdir()
    for name in pages.OUTSIDE_DOCS:
        (root / name).write_text("# A page\n")
    listed = " ".join(f"[page]({name})" for name in (*pages.OUTSIDE_DOCS[1:], "docs/zoo.md"))
    (root / "README.md").write_text(f"# Home\n\n## Manual\n\n### All\n\n{listed}\n")
    (root / "docs/zoo.md").write_text("# Zoo\n\n[`ant`](zoo/ant.md#an-ants-legs)\n")
    code = "```python\n# Code\nlegs[0](left)\n```\n`legs[1](right)`"
    ant = f"\ufeff# An ant's `legs`\n\n{code} [web](https://example.org/no)\n"
    (root / "docs/zoo/ant.md").write_text(ant, encoding="utf-8", newline="\r\n")
    assert pages.broken_links(root) + navigation.missing_pages(root) == []
    return root


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("zoo/bee.md", "leads to no file"),
        ("../conf", "leads to no file"),
        ("zoo/ant.md#wings", "leads to no heading"),
        ("zoo/ant.md#code", "leads to no heading"),
        ("#cages", "leads to no heading"),
        ("../../mine.py", "leads out of the repository"),
    ],
)
def test_a_broken_link_stops_the_build(manual, target, fault):
    with (manual / "docs/zoo.md").open("a") as page:
        page.write(f"[more]({target})\n")
    with pytest.raises(pages.ManualError) as error:
        build(manual, manual / "site")
    assert str(error.value) == f"docs/zoo.md: the link to {target} {fault}."


@pytest.mark.parametrize(
    ("page", "place"),
    [("docs/farm.md", "README.md, under Manual"), ("docs/zoo/bee.md", "docs/zoo.md")],
)
def test_a_page_outside_the_navigation_stops_the_build(manual, page, place):
    (manual / page).write_text("# New\n")
    with pytest.raises(pages.ManualError) as error:
        build(manual, manual / "site")
    assert str(error.value) == f"{page}: is missing from the navigation. Link to it in {place}."


class Page(HTMLParser):
    """The anchors of a built page, what it links to, and what it loads."""

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name == "id":
                self.anchors.add(value)
            elif name in ("href", "src"):
                (self.links if tag == "a" else self.loads).add(value)


def test_the_site_is_whole_and_loads_nothing_from_other_hosts(project):
    site = build(ROOT, project.resolve() / "site").parent
    built = {path: Page(path) for path in site.rglob("*.html")}
    for path, page in built.items():
        assert not [address for address in page.loads if "//" in address], path
        for address in page.loads | {link for link in page.links if "://" not in link}:
            name, _, anchor = unquote(address).partition("#")
            target = (path.parent / name.partition("?")[0]).resolve() if name else path
            assert target.is_file(), (path, address)
            assert target not in built or anchor in built[target].anchors, (path, address)

    assert "../../conf/algo/files.html#sac-yaml" in built[site / "docs/algorithms/sac.html"].links
    assert {"rlbench.train", "rlbench.SAC.log"} <= built[site / "reference.html"].anchors
    assert "gae_lambda" in (site / "searchindex.js").read_text()
