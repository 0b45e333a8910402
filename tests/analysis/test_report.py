import csv
import json
import re
import shutil
from pathlib import Path

import pytest

import rlbench
from rlbench.runs.folder import RunFolder
from tests.helpers import POINT, train


@pytest.fixture
def forge():
    """Copies of a real run, with chosen scores and settings."""
    source = train(*POINT, "run_dir=source").dir

    def copy(name, seed, score, hash="a", record=None, **groups):
        folder = RunFolder(shutil.copytree(source, f"runs/{name}"))
        config, own = folder.config() | {"seed": seed}, folder.record()
        folder.write_config(
            config | {group: config[group] | values for group, values in groups.items()}
        )
        folder.write_record(
            own | {"hash": hash, "result": own["result"] | {"return_mean": score}} | (record or {})
        )
        return folder

    return copy


def table(name):
    return list(csv.DictReader(Path(f"runs/report/{name}.csv").read_text().splitlines()))


def test_scores_groups_and_flags(forge, cli):
    for seed, score in enumerate([1.0, 2, 3, 100]):
        forge(f"a{seed}", seed, score)
    forge("twin of a0", 0, 1.0)
    forge(
        "failed", 9, None, record={"status": "failed", "result": None, "error": "trace\nIt broke"}
    )
    for seed in range(2):
        forge(
            f"b{seed}",
            seed,
            2.0,
            hash="b",
            budget={"iterations": 9},
            env={"shaping": {"patience": 3}},
        )
    forge("other code", 7, -5.0, record={"code": {"rlbench": "old"}, "hardware": {"cpu": "other"}})
    forge("other task", 0, 0.0, hash="c", env={"kwargs": {"steps": 5}})
    forge("damaged", 8, 0.0).metrics_file.write_text("{]\n")
    output = cli("report", "runs", "--target", "Point-v0=-1e9")

    assert [(row["finished"], float(row["IQM"])) for row in table("scores")] == [
        ("4 of 5", 2.5),
        ("2 of 2", 2),
        ("1 of 1", -5),
        ("1 of 1", 0),
    ]
    assert len({(row["environment"], row["algorithm"]) for row in table("scores")}) == 4
    assert float(table("improvement")[0]["P(X > Y)"]) == 5 / 8
    assert (table("time_to_target")[0]["reached it"], table("time_to_target")[0]["steps"]) == (
        "4",
        "72.0",
    )
    assert "budget.iterations=9" in table("settings")[1]["settings"]
    assert [(Path(row["run"]).name, row["error"]) for row in table("unfinished")] == [
        ("failed", "It broke")
    ]

    page = Path("runs/report/index.html").read_text()
    for flag in (
        "Budgets are unequal",
        "shaping",
        "Hardware",
        "code differs",
        "Fewer than 5",
        "damaged/metrics.jsonl",
    ):
        assert flag in page
        assert flag in output
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    for name in ("curves_steps", "curves_seconds", "scores"):
        assert Path(f"runs/report/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_users_text_stays_text(forge, cli):
    forge("a", 0, 1.0, algo={"name": r"=1+1 <script>\input{x} $\bad{ 5%_&"})
    cli("report", "runs")
    assert "<script>" not in Path("runs/report/index.html").read_text()
    assert table("scores")[0]["algorithm"].startswith("'=1+1")
    latex = Path("runs/report/scores.tex").read_text()
    assert r"\textbackslash{}input\{x\} \$\textbackslash{}bad\{ 5\%\_\&" in latex


def test_load_runs(forge):
    forge("a", 0, 1.0), forge("b", 1, 2.0), forge("copy", 1, 2.0)
    forge("broken", 2, 0.0).record_file.write_text(json.dumps({"format": 1, "status": "finished"}))
    with pytest.warns(UserWarning, match="broken"):
        runs = rlbench.load_runs("runs")
    assert runs[["algo", "env", "seed", "return_mean", "algo.population"]].values.tolist() == [
        ["cma", "Point-v0", 0, 1.0, 6],
        ["cma", "Point-v0", 1, 2.0, 6],
    ]


def test_a_report_of_only_failed_runs_names_them(forge, cli):
    forge("a", 0, None, record={"status": "failed", "result": None})
    cli("report", "runs")
    assert len(table("unfinished")) == 1
