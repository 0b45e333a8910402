import contextlib
import shutil
from pathlib import Path

import pytest

from rlbench.analysis.findings import gather
from rlbench.analysis.options import Options
from rlbench.analysis.playing import Player
from tests.forged import Forge
from tests.helpers import POINT, train


@pytest.fixture
def forge(tmp_path_factory):
    """Makes copies of a run, which the first test that needs it trains."""
    source = tmp_path_factory.getbasetemp() / "source_of_forged_runs"
    if not source.exists():
        trained = train(*POINT, "run_dir=source").dir
        shutil.copytree(trained, source, ignore=shutil.ignore_patterns("checkpoint", "*.png"))
    return Forge(source)


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of the rest of a report, and of no run's own pictures."""
    monkeypatch.setattr("rlbench.analysis.report.make_figures", lambda *_: [])
    monkeypatch.setattr("rlbench.media.pictures.draw", lambda *_: None)


@pytest.fixture
def tabulate():
    """Writes a report's CSV files without its figures, which take most of its time."""

    def write(**options):
        with contextlib.closing(Player()) as player:
            findings = gather(["runs"], Options.of(**options), player)
        Path("runs/report").mkdir(exist_ok=True)
        tables = {table.name: table.as_csv() for table in findings.tables}
        for name, text in (findings.plotted | tables).items():
            Path(f"runs/report/{name}.csv").write_text(text, encoding="utf-8")
        return findings

    return write
