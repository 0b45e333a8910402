import json
import re
from pathlib import Path

import matplotlib.colors
import numpy as np
import pytest

import rlbench
from rlbench.analysis.report import report
from tests.forged import table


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


def test_aggregates_and_profiles_by_hand(forge, cli):
    # Normalised, cma's are those of the table in test_statistics.py, and all of ppo's are 0.25.
    forge.group("a", "cma", [0, 2, 4, 14])
    forge.group("b", "cma", [-150, -130, -110, -90])
    forge.group("c", "cma", [1, 1, 2, 4])
    for env, score in (("a", 2.5), ("b", -175), ("c", 0.25)):
        forge.group(env, "ppo", [score] * 5)
    forge.group("a", "dqn", [1])
    forge.group("lone", "cma", [1])
    scales = ("--normalise=a=0,10", "--normalise=b=-200, -100", "--normalise=c=0,1")
    assert "leaves out lone, dqn" in cli("report", "runs", *scales, "--videos=0")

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
    latex = Path("runs/report/aggregates.tex").read_text().splitlines()
    assert {line.split(" & ")[0] for line in latex if " & " in line and r"\dag" in line} == {"cma"}
    assert latex[-2].startswith(r"\multicolumn")
    assert "fewer than 5 seeds" in latex[-2]


def test_scores_at_matched_costs(forge):
    quick = [(10**6, 1, -30), (10**7, 10, -20), (10**8, 20, 0)]
    forge.group("a", "cma", [100], quick, untrained=3)
    forge.group("a", "neat", [90], quick)
    forge.group("a", "sac", [50], [(10**4, 10, -40), (100_200, 100, -1)], untrained=2)
    columns = ("algorithm", "final", "steps", "at steps", "seconds", "at seconds", "note")
    drawn = report("runs", videos=0).figures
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
    assert drawn["curves_steps"].axes[0].get_xlim()[0] < 0

    report("runs", videos=0, at_steps=1e7, at_seconds={"a": 10})
    assert table("matched", *columns)[::2] == [
        ["cma", 100, 1e7, 80, 10, 80, ""],
        ["sac", 50, 1e7, 49, 10, 10, "ended before 10M steps"],
    ]


def colours_of(figures, label):
    """In every figure: of the lines with its label, and of the marks in the rows with its name."""
    found = {}
    for name, figure in figures.items():
        for axes in figure.axes:
            rows = [text.split(", n=")[0] for text in map(axes.format_ydata, axes.get_yticks())]
            for line in axes.lines:
                row = round(np.mean(line.get_ydata())) if name in ("scores", "aggregates") else None
                if (line.get_label() if row is None else rows[row]) == label:
                    found.setdefault(name, set()).add(matplotlib.colors.to_hex(line.get_color()))
    return found


def test_figures_hide_nothing_and_keep_one_scale_and_one_colour(forge):
    forge.group("a", "cma", [*range(14), -500], [(10, 1, -1), (20, 2, 0)], untrained=0, sigma=1)
    forge.group("a", "cma", [9], sigma=2)
    forge.group("b", "cma", [1, 2], [(10, 1, 0)], sigma=1)
    forge.group("b", "cma", [0], [(10**6, 1, 0)], sigma=2)
    figures = report("runs", videos=0, normalise={"a": (0, 1), "b": (0, 1)}).figures
    for name in ("curves_steps", "curves_seconds"):
        figure = figures[name]
        assert figure.axes[0].get_ylim()[0] < -501
        [legend] = figure.legends
        assert not any(legend.get_window_extent().overlaps(axes.bbox) for axes in figure.axes)
        assert len({axes.get_xscale() == "linear" for axes in figure.axes}) == 1
    assert figures["curves_steps"].axes[1].get_xscale() == "log"
    assert figures["scores"].axes[0].get_xlim()[0] < -500
    first, second = (colours_of(figures, f"cma (sigma={sigma})") for sigma in (1, 2))
    assert first == dict.fromkeys(figures, {"#0072b2"})  # noqa: RUF024
    assert second == dict.fromkeys(figures, {"#e69f00"})  # noqa: RUF024


def test_looks_can_be_chosen_and_figures_restyled(forge, cli):
    for env in "ab":
        forge.group(env, "cma", [3], sigma=1, population=8)
        forge.group(env, "cma", [2], sigma=2, population=9)
        forge.group(env, "ppo", [1])
    second = "cma (population=9, sigma=2)"
    written = report(
        "runs",
        labels={"cma": "CMA-ES", second: "Wide", "b": "Task B"},
        order=["b", "ppo", "Wide"],
        colours={"ppo": "black"},
        size=(5, 2),
        xscale="log",
        yscale="log",
        normalise={"a": (0, 1), "Task B": (0, 1)},
        videos=0,
    )
    listed = table("scores", "environment", "algorithm")
    names = ["ppo", "Wide", "CMA-ES (population=8, sigma=1)"]
    assert listed == [[env, name] for env in ("Task B", "a") for name in names]
    assert [name for [name] in table("aggregates", "algorithm")[:3]] == names
    assert set.union(*colours_of(written.figures, "ppo").values()) == {"#000000"}
    figure = written.figures["curves_steps"]
    assert figure.get_size_inches().tolist() == [5, 2]
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "log")

    pdf = Path("runs/report/curves_steps.pdf")
    before, page = pdf.read_bytes(), written.path.read_text(encoding="utf-8")
    figure.axes[0].set_title("Restyled")
    written.save()
    assert pdf.read_bytes() != before
    assert written.path.read_text(encoding="utf-8") != page
    figure.savefig("own.pdf")
    assert b"/Type3" not in Path("own.pdf").read_bytes()

    flags = ["--label=cma=CMA-ES", f"--label={second}=Wide", "--label=b=Task B", "--videos=0"]
    flags += [f"--order=b, ppo,{second}", "--colour=ppo=black", "--size=5,2", "--xscale=log"]
    cli("report", "runs", *flags, "--yscale=log", "--normalise=a=0,1", "--normalise=b=0,1")
    assert pdf.read_bytes() == before


def test_bad_options_are_refused_before_anything_is_written(forge, cli):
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
    }.items():
        assert message in cli("report", "runs", flag, status=2)
    with pytest.raises(ValueError, match="order: must be a valid list"):
        report("runs", order="cma")
    assert not Path("runs/report").exists()
