"""A sweep recommends only from its final round, and stops poor trials early.

`env.kwargs.bonus` is paid at each step of `mine:Point`, so it sets a trial's objective at will.
"""

import csv
import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlbench
from rlbench.analysis import sweep_page
from rlbench.analysis.selection import Finalist, FinalRound, ScoredTrial
from rlbench.config.compose import compose
from rlbench.runs.folder import RunFolder, find_runs
from rlbench.studies.advice import advice_on
from rlbench.studies.early_stopping import Hyperband
from tests.helpers import POINT, outcome

SMALL_FINAL = ["--finalists", 1, "--final-seeds", 2]


@pytest.fixture(autouse=True)
def no_pictures_of_runs(monkeypatch):
    monkeypatch.setattr("rlbench.media.pictures.draw", lambda *_: None)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(sweep_page, "make_figures", lambda *_: [])


def sweep(cli, parameters, *more, text="", status=0):
    Path("s.yaml").write_text(f"method: grid\n{text}\nparameters: {parameters}")
    return cli("sweep", "s.yaml", "--local", *POINT, "launcher=local", *more, status=status)


def table(name):
    [path] = Path("outputs/sweeps").glob(f"*/{name}.csv")
    return list(csv.DictReader(path.read_text().splitlines()))


def stamps():
    return {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("metrics.jsonl")}


def test_a_lucky_trial_loses_to_the_defaults_on_fresh_seeds(cli, no_figures):
    grid = "{env.kwargs.bonus: {values: [-5, -3]}}"
    sweep(cli, grid, "--finalists", 0)
    for run in find_runs(Path("outputs")):
        if run.config()["env"]["kwargs"]["bonus"] == -5:
            record = run.record()
            run.write_record(record | {"result": record["result"] | {"return_mean": 100.0}})
    output = sweep(cli, grid, *SMALL_FINAL)
    assert "Recommended: the defaults" in output
    assert "bonus" not in output.partition("Recommended")[2]
    lucky, defaults = table("final_round")
    assert (lucky["settings"], defaults["finalist"]) == ("env.kwargs.bonus=-5", "defaults")
    assert float(lucky["over the defaults"]) == pytest.approx(-15)


def test_a_better_trial_is_recommended_and_more_seeds_train_only_what_is_new(cli, no_figures):
    grid = "{env.kwargs.bonus: {values: [1, 2]}}"
    output = sweep(cli, grid, "seed=3,4", *SMALL_FINAL)
    assert "env.kwargs.bonus=2\n" in output.partition("Recommended: rank 1")[2]
    runs = rlbench.load_runs("outputs/sweeps")
    assert set(runs["eval.final"]) == {"validation"}
    assert sorted(runs.seed) == [3, 3, 4, 4, 10004, 10004, 10005, 10005]

    before = stamps()
    sweep(cli, grid, "seed=3,4", *SMALL_FINAL[:-1], 3)
    assert before.items() <= stamps().items()
    assert (len(stamps()), len(table("trials"))) == (10, 2)


def test_an_unclear_lead_goes_to_a_run_off(cli, no_figures):
    bonus = "env.kwargs.bonus"
    sweep(cli, f"{{{bonus}: {{values: [1]}}}}", *SMALL_FINAL)
    assert [row["seeds"] for row in table("final_round")] == ["2", "2"]
    runs = rlbench.load_runs("outputs/sweeps")
    run = RunFolder(runs[(runs.seed == 10_000) & (runs[bonus] == 1)].dir.item())
    run.write_record(run.record() | {"result": run.record()["result"] | {"return_mean": 4.0}})
    assert "Recommended: rank 1" in sweep(cli, f"{{{bonus}: {{values: [1]}}}}", *SMALL_FINAL)
    assert [row["seeds"] for row in table("final_round")] == ["6", "6"]


def test_optuna_takes_seeds_as_repeats_and_ends_with_the_final_round(cli, no_figures):
    search = ["-m", *POINT, "launcher=local", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=1"]
    output = cli(*search, "env.kwargs.bonus=interval(1,2.0)", "seed=0,1", *SMALL_FINAL)
    assert "the mean over 2 seeds" in output
    assert "Recommended: rank 1" in output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--finalists", -1], "--finalists: must be"),
        (["--final-seeds", 1], "from 2"),
        (["--finalists", 0, "--final-seeds", 3], "no final round"),
        (["seed=interval(0,9)"], "list the values"),
        (["seed=0,x"], "whole numbers"),
    ],
)
def test_bad_sizes_and_seeds_are_refused(flags, message, cli):
    assert message in sweep(cli, "{algo.sigma: {values: [0.1]}}", *flags, status=2)
    assert not Path("outputs").exists()


def test_early_terminate_stops_the_poor_trials_and_leaves_the_others_bits(cli, no_figures):
    grid = "{env.kwargs.bonus: {values: [2, 1, 3, 0]}}"
    more = ["seed=0,1", "eval.every=1", "--finalists", 0]
    stopping = "early_terminate: {type: hyperband, min_iter: 1, eta: 3}"
    output = sweep(cli, grid, *more, text=stopping)
    runs = rlbench.load_runs("outputs/sweeps").sort_values("env.kwargs.bonus")
    assert list(runs.iterations) == [1, 1, 1, 1, 4, 4, 4, 4]
    assert [row["state"] for row in table("trials")] == ["finished"] * 2 + ["stopped early"] * 2

    before = stamps()
    assert sweep(cli, grid, *more, text=stopping) == output
    assert stamps() == before

    plain = rlbench.train(
        *POINT, "launcher=local", "eval.every=1", "eval.final=validation", "env.kwargs.bonus=3"
    )
    assert outcome(runs.query("seed == 0").dir.iloc[-1]) == outcome(plain.dir)


def test_a_fresh_trial_starts_again_once_and_not_at_every_pause(cli, no_figures):
    stopping = "early_terminate: {type: hyperband, min_iter: 1}"
    sweep(cli, "{algo.sigma: {values: [0.1]}}", "fresh=true", "--finalists", 0, text=stopping)
    assert len(list(Path("outputs").rglob("run.json"))) == 1
    assert RunFolder(next(Path("outputs").rglob("*-seed0"))).record()["status"] == "finished"


@pytest.mark.parametrize(
    ("block", "bands"),
    [
        ({"min_iter": 3}, [3, 9, 27, 81]),
        ({"min_iter": 1, "eta": 1.5}, [1, 2, 3, 5]),
        ({"max_iter": 27, "s": 2}, [3, 9]),
        ({"max_iter": 5, "s": 9, "eta": 2}, [1, 2]),
    ],
)
def test_bands_by_hand(block, bands):
    assert list(itertools.islice(Hyperband.of(block).bands(), 4)) == bands


@given(st.lists(st.integers(), unique=True, min_size=1, max_size=30), st.integers(2, 5))
def test_the_best_share_of_the_trials_passes_a_band(standings, eta):
    rule = Hyperband.of({"min_iter": 1, "eta": eta})
    passed = [
        own for own in standings if rule.passes([own], [[s] for s in standings if s != own] + [[]])
    ]
    assert sorted(passed) == sorted(standings)[-math.ceil(len(standings) / eta) :]


def final_round(defaults, *challengers):
    named = [
        Finalist(f"rank {n}", {}, np.array(own, float)) for n, own in enumerate(challengers, 1)
    ]
    standard = defaults and Finalist("defaults", {}, np.array(defaults, float))
    return FinalRound(named, standard)


@pytest.mark.parametrize(
    ("defaults", "challengers", "chosen"),
    [
        ([1, 50, 100], [[2, 51, 101], [3, 53, 102]], "rank 2"),  # Seeds are paired.
        ([1, 2, 3], [[90, 0, 0], [2, 3, 4]], "rank 2"),  # One lucky seed is no evidence.
        ([1, 2, 3], [[90, 0, 0]], "defaults"),
        ([1, 2, 3], [[1, 2, 3]], "defaults"),
        ([1, 2, 90, 90], [[2, 3], [0, 9, 90, 90]], "rank 1"),  # Only shared seeds compare.
        ([1, 2, 3], [[90, 90, -math.inf]], "defaults"),
        ([90, 90, -math.inf], [[1, 2, 3]], "rank 1"),
        (None, [[1, 2, 3], [2, 2, 3]], "rank 2"),
        ([-math.inf] * 2, [[-math.inf] * 2], None),
    ],
)
def test_recommendations_by_hand(defaults, challengers, chosen):
    final = final_round(defaults, *challengers)
    assert (final.recommended and final.recommended.name) == chosen
    assert (chosen or "nothing") in final.verdict()
    assert len(final.table().texts()) == len(final.finalists)


@pytest.mark.parametrize("seed", range(20))
def test_the_rule_and_the_intervals_are_those_of_a_paired_t_test(seed):
    defaults, challenger = np.random.default_rng(seed).normal([[0], [1.5]], size=(2, 5))
    final = final_round(list(defaults), challenger)
    is_ahead = stats.ttest_rel(challenger, defaults, alternative="greater").pvalue < 0.025
    assert (final.recommended is not final.defaults) == is_ahead
    expected = stats.ttest_rel(challenger, defaults).confidence_interval()
    assert final.gain(final.challengers[0])[1:] == pytest.approx(expected)
    assert bool(final.contender) == (not is_ahead and challenger.mean() > defaults.mean())


def test_the_page_has_a_panel_for_each_key_and_keeps_text_as_text(project):
    text = r"=<script>alert(1)</script> $\bad{"
    trials = [
        ScoredTrial({"algo.sigma": 0.001, text: text}, [3.0, 5.0], 0, None, 100),
        ScoredTrial({"algo.sigma": 0.1, text: [8, 8]}, [1.0, 2.0], 0, 10, 20),
        ScoredTrial({"algo.sigma": 1}, [], 2, None, 5),
    ]
    challenger = Finalist("rank 1", trials[0].values, np.array([4.0, 5.0]))
    defaults = Finalist("defaults", {"algo.sigma": 0.5}, np.array([1.0, -math.inf]))
    final = FinalRound([challenger], defaults)
    advice = sweep_page.Advice(text, Path(text), text)
    page = sweep_page.write(project, sweep_page.SweepFindings(text, trials, final, advice))
    assert "<script" not in page.read_text()
    assert "&lt;script&gt;" in page.read_text()
    assert f",'{text}" in Path("trials.csv").read_text()

    numbers, options = sweep_page.make_figures(trials, final)[-1].figure.axes
    points = [tuple(line.get_xydata()[0]) for line in numbers.lines if len(line.get_xydata()) == 1]
    assert (points, numbers.get_xscale()) == ([(0.001, 4), (0.1, 1.5), (1, 1)], "log")
    assert [label.get_text() for label in options.get_xticklabels()] == ["[8, 8]", text]


def test_the_recommended_preset_keeps_a_value_that_a_rule_would_change():
    pair = ["algo=cma", "env=gym", "env.id=mine:Point-v0"]
    usual = compose(pair).settings.algo.episodes
    job = compose([*pair, "algo.population=16", f"algo.episodes={usual}"])
    assert compose([*pair, "algo.population=16"]).settings.algo.episodes != usual

    advice = advice_on(job)
    advice.path.parent.mkdir(parents=True)
    advice.path.write_text(advice.preset)
    assert compose(pair).settings.algo == job.settings.algo
