import json
import re
from pathlib import Path

import pytest

import rlbench
from rlbench.analysis.latex import as_latex
from rlbench.analysis.report import report
from tests.forged import table


def test_scores_groups_and_flags(forge, cli):
    for seed, score in enumerate([1.0, 2, 3, 100]):
        forge(f"a{seed}", seed, score)
    forge("twin of a0", 0, 1.0)
    lost = {"status": "failed", "result": None, "error": "trace\nIt broke", "outside_cause": True}
    forge("failed", 9, None, record=lost | {"warnings": ["Mind the gap."]})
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
    output = cli("report", "runs", "--target", "Point-v0=-1e9", "--videos", 0)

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
        "Runs gave warnings",
        "Mind the gap.",
    ):
        assert flag in page
        assert flag in output
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    for name in ("curves_steps", "curves_seconds", "scores"):
        assert Path(f"runs/report/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_users_text_stays_text(forge, cli, no_figures):
    forge("a", 0, 1.0, algo={"name": r"=1+1 <script>\input{x} $\bad{ 5%_&"})
    cli("report", "runs", "--videos=0", "--label", r"Point-v0=P ($\le 5$) :) a=b")
    assert table("scores")[0]["environment"] == r"P ($\le 5$) :) a=b"
    assert "<script>" not in Path("runs/report/index.html").read_text()
    assert table("scores")[0]["algorithm"].startswith("'=1+1")
    latex = Path("runs/report/scores.tex").read_text()
    assert r"\textbackslash{}input\{x\} \$\textbackslash{}bad\{ 5\%\_\&" in latex


def test_a_users_learner_and_its_keys_name_a_group(forge, tabulate):
    forge("plain", 0, 3.0, algo={"name": "ppo"})
    for weight in (2, 1):
        learner = {"_target_": "mine.Smooth", "weight": weight}
        forge(f"own {weight}", 0, weight, hash=weight, algo={"name": "ppo", "learner": learner})
    tabulate()
    names = ["ppo", "ppo+Smooth (weight=2)", "ppo+Smooth (weight=1)"]
    assert [row["algorithm"] for row in table("scores")] == names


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
    record = {"status": "failed", "result": None, "initial_validation": None}
    forge("a", 0, None, record=record).metrics_file.unlink()
    cli("report", "runs")
    assert len(table("unfinished")) == 1


def test_load_curves(forge):
    forge.group("a", "cma", [1, 2], curve=[(10, 1, -5), (20, 2, 0)], untrained=-9)
    forge("broken", 2, 0.0).metrics_file.write_text("{]\n")
    with pytest.warns(UserWarning, match="broken"):
        curves, runs = rlbench.load_curves("runs"), rlbench.load_runs("runs")
    assert curves[["env", "seed", "iteration", "steps", "eval/return_mean"]].values.tolist() == [
        ["a", 0, 1, 10, -4],
        ["a", 0, 2, 20, 1],
        ["a", 1, 1, 10, -3],
        ["a", 1, 2, 20, 2],
    ]
    assert curves.merge(runs, on="dir")["return_mean"].tolist() == [1, 1, 2, 2]


def test_aggregates_and_profiles_by_hand(forge, tabulate):
    # Normalised, cma's are those of the table in test_statistics.py, and all of ppo's are 0.25.
    forge.group("a", "cma", [0, 2, 4, 14])
    forge.group("b", "cma", [-150, -130, -110, -90])
    forge.group("c", "cma", [1, 1, 2, 4])
    for env, score in (("a", 2.5), ("b", -175), ("c", 0.25)):
        forge.group(env, "ppo", [score] * 5)
    forge.group("a", "dqn", [1])
    forge.group("lone", "cma", [1])
    findings = tabulate(normalise={"a": (0, 10), "b": (-200, -100), "c": (0, 1)})
    assert "leaves out lone, dqn" in dict(findings.flags)["Aggregates"]

    assert table("aggregates", "algorithm", "IQM", "median", "mean", "optimality gap")[:2] == [
        ["cma", round(5.2 / 6, 9), 0.8, 1.1, 0.275],
        ["ppo", 0.25, 0.25, 0.25, 0.75],
    ]
    profile = table("profiles", "scores", "algorithm", "threshold", "share above")
    shares = {at: share for *case, at, share in profile if case == ["final", "cma"]}
    assert [12 * shares[at] for at in (0, 0.5, 1, 2, 4)] == pytest.approx([11, 8, 4, 1, 0])
    assert table("aggregate_improvement", "X", "P(X > Y)") == [["cma", round(10 / 12, 9)]]
    assert table("normalisation", "zero", "one", "one is")[1] == [-200, -100, "given"]

    # Four seeds get a caveat that is printed with the table, and five do not.
    latex = as_latex(findings.tables[0]).splitlines()
    assert {line.split(" & ")[0] for line in latex if " & " in line and r"\dag" in line} == {"cma"}
    assert latex[-2].startswith(r"\multicolumn")
    assert "fewer than 5 seeds" in latex[-2]


def test_scores_at_matched_costs(forge, tabulate):
    quick = [(10**6, 1, -30), (10**7, 10, -20), (10**8, 20, 0)]
    forge.group("a", "cma", [100], quick, untrained=3)
    forge.group("a", "neat", [90], quick)
    forge.group("a", "sac", [50], [(10**4, 10, -40), (100_200, 100, -1)], untrained=2)
    columns = ("algorithm", "final", "steps", "at steps", "seconds", "at seconds", "note")
    tabulate()
    assert table("matched", *columns) == [
        ["cma", 100, 1e5, 3, 20, 100, "1 untrained at 100k steps"],
        ["neat", 90, 1e5, "", 20, 90, "1 untrained at 100k steps"],
        ["sac", 50, 1e5, 49, 20, 10, ""],
    ]
    assert table("by_steps", "10k", "100k", "1M", "10M", "100M", "final") == [
        ["", "", 70, 80, 100, 100],
        ["", "", 60, 70, 90, 90],
        [10, 49, "", "", "", 50],
    ]
    assert table("curves_steps", "steps", "IQM")[:2] == [[0, 3], [1e6, 70]]
    assert table("validations", "algorithm", "steps", "seconds", "return")[-3:] == [
        ["sac", 0, 0, 2],
        ["sac", 1e4, 10, 10],
        ["sac", 100_200, 100, 49],
    ]

    tabulate(at_steps=1e7, at_seconds={"a": 10})
    assert table("matched", *columns)[::2] == [
        ["cma", 100, 1e7, 80, 10, 80, ""],
        ["sac", 50, 1e7, 49, 10, 10, "ended before 10M steps"],
    ]


def test_a_second_report_leaves_only_its_own_files_and_the_users(forge):
    for env in "ab":
        forge.group(env, "cma", [1])
    report("runs", out="paper", videos=0, normalise=dict.fromkeys("ab", (0, 1)))
    assert Path("paper/aggregate_improvement.tex").exists()  # It is empty, and not on the page.
    own = {"main.tex", "own.pdf", "own.csv"}
    for name in own:
        Path("paper", name).touch()
    report("runs/a-cma-0", out="paper", videos=0)
    left = {path.name for path in Path("paper").iterdir()}
    assert own < left
    assert {"scores.pdf", "scores.tex", "validations.csv"} < left
    assert not [name for name in left if name.startswith(("aggregate", "profiles", "normal"))]


def test_nothing_in_a_report_tells_of_a_home_folder_or_a_remote(forge, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    texts = [f"{project}/data", "/home/ada/data", "https://ada:secret@example.org/ada.git"]
    for index, text in enumerate(texts):
        forge(f"a{index}", 0, 1.0, hash=text, model={"init_from": text})
    told = " ".join(texts)
    record = {"status": "failed", "result": None, "error": told, "warnings": [told]}
    forge("failed", 0, None, record=record, env={"kwargs": {"data": texts[1]}})
    forge("damaged", 1, 0.0).record_file.write_text("{")
    forge("no policy", 2, 0.0, hash="b").policy_file.write_text("")
    report(project / "runs")
    for path in Path("runs/report").rglob("*.*"):
        for private in (str(project.parent), "/home/ada", "secret"):
            assert private.encode() not in path.read_bytes(), path
    assert table("unfinished", "run") == [["runs/failed"]]
    assert "~/data https://example.org" in table("warnings")[0]["warning"]


def test_bad_options_are_refused_before_anything_is_written(forge, cli, no_figures):
    forge.group("maze", "cma", [1])
    forge.group("maze", "ppo", [1])
    for flag, message in {
        "--target=mase=1": "Did you mean 'maze'",
        "--target=maze": "write it as ENV=RETURN",
        "--target=maze=nan": "finite number",
        "--normalise=maze=1": "write it as ENV=ZERO,ONE",
        "--normalise=maze=2,1": "lower return first",
        "--at-steps=-5": "greater than 0",
        "--label=cma=ppo": "would both be 'ppo'",
        "--colour=cma=bleu": "is no colour",
        "--order=cmaa": "Did you mean 'cma'",
        "--size=5": "size: must be",
        "--size=500,2": "less than or equal to 40",
        "--videos=-1": "videos: must be",
        "--out=mine.py": "cannot write",
        "--normalise=maze=0,1": "need an algorithm with scores on two environments",
        "logger.project=paper": "needs --wandb",
    }.items():
        assert message in cli("report", "runs", flag, status=2)
    with pytest.raises(ValueError, match="order: must be a valid list"):
        report("runs", order="cma")
    assert not Path("runs/report").exists()
