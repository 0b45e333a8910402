"""The pages of runs and of groups, and a report that is kept current."""

import math
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench.analysis import sparklines
from rlbench.analysis.report import report
from rlbench.analysis.sparklines import Line, Trace
from rlbench.runs import lock
from rlbench.runs.history import Series
from tests.forged import table

pytestmark = pytest.mark.usefixtures("no_figures")
UNFINISHED = {"status": "running", "result": None}


class Page(HTMLParser):
    """A page as a browser reads it: its text, its tags and its links."""

    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.links = "", [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def page_of(seed):
    [path] = Path("runs/report/pages").glob(f"*-seed{seed}.html")
    return Page(path)


def reloading():
    """Return the seeds whose pages reload themselves, with "index" and "group" for those pages."""
    pages = [path for path in Path("runs/report").rglob("*.html") if "reload()" in path.read_text()]
    return {re.sub(r".*-seed|^.*-v\w+$", "", path.stem) or "group" for path in pages}


def test_every_run_has_a_page_with_all_its_metrics_and_settings(forge):
    finished = forge("finished", 0, 1.0, record={"warnings": ["Mind the gap."]})
    failed = {"status": "failed", "result": None, "error": "Line 1\nIt broke"}
    forge("failed", 1, None, record=failed)
    going = forge("going", 2, None, record=UNFINISHED)
    just_begun = forge("just begun", 3, None, record=UNFINISHED | {"initial_validation": None})
    just_begun.metrics_file.unlink()
    with lock.holding(going.path):
        report("runs", videos=0)

    metrics = {name for row in finished.metrics() for name in row} - {"iteration", "steps"}
    for seed, status in enumerate(["Finished", "Failed", "Running"]):
        page = page_of(seed)
        assert page.tags.count("svg") == len(metrics)
        assert all(part in page.text for part in (*metrics, status, "algo.population 6"))
    assert "Mind the gap." in page_of(0).text
    assert "Line 1\nIt broke" in page_of(1).text
    assert "no metrics" in page_of(3).text

    [group] = [path for path in Path("runs/report/pages").iterdir() if "seed" not in path.name]
    assert Page(group).tags.count("polyline") == 3 * len(metrics)
    for path in Path("runs/report").rglob("*.html"):
        links = [link for link in Page(path).links if not link.startswith(("#", "data:"))]
        assert all((path.parent / link).is_file() for link in links)
    assert not reloading()


def test_a_page_has_the_diagnosis_of_the_rows_so_far(forge, cli):
    run = forge("a", 0, None, record=UNFINISHED)
    run.metrics_file.unlink()
    for iteration in range(1, 9):
        returns = dict.fromkeys(["train/return_min", "train/return_max"], 0)
        run.append_row({"iteration": iteration, "steps": iteration, "time/seconds": 1, **returns})
    assert "Diagnosis of 1 of 1 runs of cma" in cli("report", "runs", "--videos=0")
    assert "No reward seen. Every episode in 8 steps returned 0" in page_of(0).text
    assert table("diagnoses")[0]["diagnosis"].startswith("No reward seen")


def test_users_text_stays_text_on_every_page(forge):
    text = '</title></pre>"><script>{{ 7 * 7 }}</script>/../日本'
    record = {"status": "failed", "result": None, "error": text, "warnings": [text]}
    names = {"algo": {"name": text}, "env": {"name": text, "kwargs": {text: text}}}
    run = forge("<i>", 0, None, record=record | {"command": text}, **names)
    run.append_row(run.metrics()[-1] | {"iteration": 5, f"train/info/{text}": 1, "note": text})
    report("runs", videos=0)
    pages = [Page(path) for path in Path("runs").rglob("*.html")]
    assert len(pages) == 3
    assert all(text in page.text and not {"script", "i"} & set(page.tags) for page in pages)
    assert f"train/info/{text}" in page_of(0).text


def test_a_later_report_removes_the_pages_of_runs_that_are_gone(forge):
    forge.group("a", "cma", [1, 2])
    forge.group("b", "ppo", [1])
    report("runs", videos=0)
    Path("runs/report/pages/own.html").touch()
    report("runs/a-cma-0", out="runs/report", videos=0)
    assert len(list(Path("runs/report/pages").iterdir())) == 3


def test_watch_follows_the_runs_until_ctrl_c(forge, cli, monkeypatch):
    def meanwhile():
        """Do what happens while the watcher sleeps, one thing in each sleep."""
        forge("done", 0, 1.0)
        going = forge("going", 1, None, record=UNFINISHED)
        with lock.holding(going.path):
            yield
            assert reloading() == {"index", "group", "1"}
            assert "Running" in page_of(1).text
            going.append_row(going.metrics()[-1] | {"iteration": 5, "train/news": 1})
            yield
            assert "train/news" in page_of(1).text
        yield
        assert "Died" in page_of(1).text
        Path("runs/report/scores.csv").unlink()
        yield
        assert not Path("runs/report/scores.csv").exists()  # Nothing has changed.
        raise KeyboardInterrupt

    events = meanwhile()
    monkeypatch.setattr("rlbench.analysis.watch.sleep", lambda _: next(events))
    output = cli("report", "runs", "--watch", "--videos=0")
    assert "Waiting for a run" in output
    assert "runs/report/index.html" in output
    assert not reloading()
    assert "--watch" in cli("report", "runs", "--watch", "--wandb", status=2)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=5), st.integers(1, 90))
@np.errstate(over="raise", invalid="raise", divide="raise")
def test_any_values_are_drawn_inside_the_frame(values, repeats):
    steps = np.arange(len(values) * repeats, dtype=float)
    trace = Trace.of(Series(steps, np.repeat(np.array(values, float), repeats)))
    svg = ElementTree.fromstring(sparklines.plot([Line(trace, "red", banded=True)], len(steps)))
    points = " ".join(shape.get("points", "") for shape in svg).split()
    heights = [int(point.partition(",")[2]) for point in points]
    assert bool(heights) == bool(values)
    assert all(sparklines.TOP - 1 <= height <= sparklines.BOTTOM for height in heights)
    labels = [shape.text for shape in svg if shape.tag == "text" and not shape.get("class")]
    assert len(set(labels)) == len(labels) >= 2 * bool(values)


def test_a_spike_among_many_rows_stays_in_sight():
    values = np.zeros(10_000)
    values[4321] = 50
    trace = Trace.of(Series(np.arange(10_000.0), values))
    assert len(trace.means) == sparklines.MAX_POINTS
    assert trace.highs.max() == 50
    assert math.isclose(trace.means.mean(), values.mean())
