import math
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import rlbench
from rlbench.config.compose import compose
from rlbench.errors import DivergedError
from rlbench.runs.folder import RunFolder, find_runs
from rlbench.studies import sweep_file
from rlbench.studies.search import Search
from rlbench.studies.stored_trials import ranked_trials
from rlbench.studies.sweep_file import Sweep, Trial
from tests.helpers import BRIEF, POINT, ROOT, command, finish, started, terminate_all, wait_for

NO_FINAL = ["--finalists", 0]
SMALL_FINAL = ["--finalists", 1, "--final-seeds", 2]
FIXED = [*BRIEF, "launcher=local", "budget.iterations=2"]
GRID = """\
method: grid
parameters:
  env: {values: [cartpole, pendulum]}
  algo:
    parameters:
      sigma: {values: [1e-4, 0.5]}
  model.hidden: {value: [3, 2]}
"""


def test_a_local_grid_reaches_the_config_and_prints_the_best(cli, project):
    Path("my sweep é.yaml").write_bytes(b"\xef\xbb\xbf" + GRID.replace("\n", "\r\n").encode())
    output = cli("sweep", "my sweep é.yaml", "--local", *FIXED, *SMALL_FINAL)
    table = rlbench.load_runs("outputs/sweeps").query("seed == 0")
    assert sorted(zip(table.env, table["algo.sigma"], strict=True)) == [
        (e, s) for e in ("cartpole", "pendulum") for s in (1e-4, 0.5)
    ]
    assert set(table["eval.final"]) == {"validation"}
    assert table["model.hidden"].iloc[0] == [3, 2]
    assert "no runs there" in cli("report", "outputs", status=2)

    line = next(line for line in output.splitlines() if line.startswith("  python -m rlbench"))
    best = compose(shlex.split(line)[3:]).settings
    winner = table.loc[table.return_mean.idxmax()]
    final = rlbench.load_runs(next(Path("outputs/sweeps").glob("*/final")))
    assert set(final.env) == {best.env.name} == {winner.env}  # The defaults are on that task too.
    assert best.algo.sigma in set(final["algo.sigma"])
    assert (best.eval.final, best.model.hidden) == ("test", [3, 2])
    (project / "conf/preset").mkdir(parents=True)
    (project / f"conf/preset/cma_{winner.env}.yaml").write_text(output.partition(".yaml:\n")[2])
    assert compose([f"env={winner.env}"]).settings.hash() == best.hash()


@pytest.mark.parametrize("method", ["random", "bayes"])
def test_a_search_continues_where_it_stopped(method, cli):
    Path("s.yaml").write_text(
        f"method: {method}\nparameters:\n  algo.sigma: {{min: 0.01, max: 1.0}}\n"
    )
    arguments = ["sweep", "s.yaml", "--local", "env=cartpole", *FIXED, *NO_FINAL, "--count"]
    cli(*arguments, 2)
    stamps = {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("run.json")}
    cli(*arguments, 4)
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in stamps.items())
    assert (len(stamps), len(rlbench.load_runs("outputs/sweeps"))) == (2, 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sigma", "sigam", "algo.sigam: unknown key"),
        ("0.5]", "-0.5]", "greater than 0"),
        ("pendulum", "pendullum", "'pendulum'"),
        ("grid", "gird", "gird"),
        ("method: grid", "method: grid\nmetric: {name: loss}", "eval/return_mean"),
        ("grid", "bayes\nmetric: {name: eval/return_mean, impute: best}", "metric.impute"),
        ("grid", "grid\ncommand: [seed=-1]", "seed: must be whole numbers"),
        ("grid", "grid\nearly_terminate: {type: hyperband, max_iter: 2, s: 1}", "no point at"),
        ("grid", "grid\ncommand: [eval.final=test]", "trials take no test"),
        ("grid", "grid\ncommand: [algo.sigma=1]", "already sets it"),
        ("grid", "grid\ncommand: [--config-dir=more]", "takes only key=value"),
        ("{values: [1e-4, 0.5]}", "0.5", "needs `value`"),
        ("{values: [1e-4, 0.5]}", "{min: 1, max: 10000000}", "over 100,000"),
    ],
)
def test_a_faulty_file_is_refused_before_the_first_trial(old, new, message, cli):
    Path("s.yaml").write_text(GRID.replace(old, new))
    assert message in cli("sweep", "s.yaml", "--local", status=2)
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "experiments/sweeps").glob("*.yaml")), ids=lambda p: p.stem
)
def test_shipped_sweeps_are_valid(path):
    assert {"algo", "env"} < set(sweep_file.read(path, []).suggest([]))


def objectives_of(run):
    """All that W&B's search would take the largest of."""
    return [row["sweep/objective"] for row in run["history"] if "sweep/objective" in row]


def test_a_registered_sweep_serves_our_agent_and_a_plain_one(server):
    Path("s.yaml").write_text(GRID)
    values = {"env": "pendulum", "algo.sigma": 1e-4, "model.hidden": [3, 2], "env.max_steps": None}
    server.trials = [values, values]
    fixed = [*FIXED, "logger.video=false", "seed=0,1"]
    assert "sweep --join" in command("sweep", "s.yaml", "--count", 1, *NO_FINAL, *fixed)
    assert server.sweep["metric"] == {"name": "sweep/objective", "goal": "maximize"}
    agent = [sys.executable, "-m", "wandb", "agent", "--count", "1", "team/rlbench/sweep1"]
    subprocess.run(agent, check=True, timeout=400)

    runs = rlbench.load_runs("outputs/sweeps")  # drawn twice, trained once
    assert runs[list(values)].to_dict("records") == [values] * 2
    assert [objectives_of(run) for run in server.runs.values()] == [[runs.return_mean.mean()]] * 2
    assert {run["sweep"] for run in server.runs.values()} == {"sweep1"}


@pytest.mark.slow
def test_agents_stop_trials_early_and_one_that_joins_can_hold_the_final_round(server):
    stopping = "early_terminate: {type: hyperband, min_iter: 1}"
    parameters = "{env.kwargs.bonus: {values: [9, -9]}, seed: {values: [0, 1]}}"
    Path("s.yaml").write_text(f"method: grid\n{stopping}\nparameters: {parameters}")
    server.trials = [{"env.kwargs.bonus": 9}, {"env.kwargs.bonus": -9}]
    fixed = [*POINT, "launcher=local", "logger.video=false", "output_dir=elsewhere"]
    command("sweep", "s.yaml", "--count", 1, *NO_FINAL, *fixed)
    assert "early_terminate" not in server.sweep
    assert list(server.sweep["parameters"]) == ["env.kwargs.bonus"]
    output = command("sweep", "--join", "team/rlbench/sweep1", "--count", 1, *SMALL_FINAL)

    whole, stopped, *final = server.runs.values()
    assert [row["iteration"] for row in whole["history"][:-1]] == [1, 2, 3, 4]
    assert [row["iteration"] for row in stopped["history"][:-1]] == [1, 2]
    assert (whole["exit"], stopped["exit"]) == (0, 0)
    assert objectives_of(whole)[0] > 0 > objectives_of(stopped)[0]
    assert [run.get("sweep") for run in final] == [None] * 4
    assert "Recommended: rank 1" in output


def test_without_a_login_a_sweep_points_to_local():
    Path("s.yaml").write_text(GRID)
    assert "--local" in command("sweep", "s.yaml", status=2)


def local(cli, text, *more, status=0):
    Path("s.yaml").write_text(text)
    return cli(
        "sweep", "s.yaml", "--local", *POINT, "launcher=local", *NO_FINAL, *more, status=status
    )


def test_settings_are_ranked_by_their_mean_over_seeds(cli, monkeypatch):
    seen, suggest = [], Sweep.suggest
    monkeypatch.setattr(Sweep, "suggest", lambda *given: seen.append(given[1]) or suggest(*given))
    grid = "{algo.sigma: {values: [0.01, 0.9]}, seed: {values: [0, 1]}}"
    output = local(cli, f"method: grid\nparameters: {grid}")
    means = rlbench.load_runs("outputs/sweeps").groupby("algo.sigma")["return_mean"].mean()
    assert {trial.values["algo.sigma"]: trial.score for trial in seen[-1]} == means.to_dict()
    shown = re.search(r": (\S+), the mean over 2 seeds", output)[1]
    assert float(shown) == pytest.approx(means.max(), abs=0.01)
    assert f"algo.sigma={means.idxmax()}" in output.partition("Best of")[2]

    # One failure outweighs any score. If its cause lay outside the run, the trial is not over.
    trials = rlbench.load_runs("outputs/sweeps").set_index("algo.sigma")
    folder = RunFolder(trials.dir[means.idxmax()].iloc[0])
    for outside_cause, ranked in ((False, means.sort_values().index), (True, [means.idxmin()])):
        failure = {"status": "failed", "result": None, "outside_cause": outside_cause}
        folder.write_record(folder.record() | failure)
        search = Search(folder.path.parents[2].name, [], ["algo.sigma"], seeds=(0, 1))
        assert [trial.drawn for trial in ranked_trials(search)] == [
            [f"algo.sigma={s}"] for s in ranked
        ]


def bowl(values):
    """A smooth objective in tiny units, which diverges along one edge."""
    if values["x"] > 0.9:
        return -math.inf
    return -1e-8 * ((values["x"] - 0.3) ** 2 + (values["y"] - 0.6) ** 2)


def searched(method, history, trials):
    config = {
        "method": method,
        "metric": {"name": sweep_file.METRIC, "goal": "maximize"},
        "parameters": {key: {"min": 0.0, "max": 1.0} for key in "xy"},
    }
    for _ in range(trials):
        values = Sweep("bowl", config, []).suggest(history)
        history = [*history, Trial(values, bowl(values))]
    return history


def test_a_bayesian_search_beats_a_random_one():
    bayes, random = ([t.score for t in searched(method, [], 16)] for method in ("bayes", "random"))
    assert max(bayes) > max(random)
    assert np.median(bayes[8:]) > np.median(random[8:]) / 5


def test_a_bayesian_search_learns_from_a_failure_and_not_from_a_lost_machine():
    def next_after(trial):
        return searched("bayes", [*history, trial], 1)[-1].values

    history = searched("random", [], 8)
    worst = min(trial.score for trial in history if math.isfinite(trial.score))
    here, there = {"x": 0.35, "y": 0.55}, {"x": 0.8, "y": 0.1}
    assert next_after(Trial(here, -math.inf)) == next_after(Trial(here, worst))
    assert next_after(Trial(here, None)) == next_after(Trial(there, None))
    assert next_after(Trial(here, None)) != next_after(Trial(here, worst))


def test_a_local_sweep_hands_its_search_every_outcome_and_shows_warnings(cli, monkeypatch):
    seen, suggest = [], Sweep.suggest
    monkeypatch.setattr(Sweep, "suggest", lambda *given: seen.append(given[1]) or suggest(*given))
    Path("break").touch()
    grid = "{env.kwargs.fault: {values: [raise, infinite_reward]}}"
    output = local(cli, f"method: grid\nparameters: {grid}", status=1)
    score = rlbench.load_runs("outputs/sweeps").return_mean.max()
    assert [trial.score for trial in seen[-1]] == [-math.inf, score]
    assert "  Warning: The environment or the policy produced NaN" in output
    assert "Best of 2 trials" in output


def test_optuna_goes_on_past_a_failure_and_maximises_under_any_name(cli):
    Path("conf/hydra/sweeper").mkdir(parents=True)
    Path("conf/hydra/sweeper/own.yaml").write_text("defaults: [optuna]\nn_trials: 4\n")
    Path("break").touch()
    search = ["-m", *POINT, "launcher=local", "hydra/sweeper=own", "env.kwargs.fault=raise,none"]
    assert "the simulator broke" in cli(*search, *NO_FINAL)
    [results] = Path("outputs").rglob("optimization_results.yaml")
    best = yaml.safe_load(results.read_text())["best_value"]
    assert best == rlbench.load_runs("outputs/sweeps").return_mean.max()


def test_optuna_settings_that_cannot_work_are_refused_with_the_reason(cli):
    search = ["-m", *POINT, "hydra/sweeper=optuna", "algo.sigma=0.1,0.2"]
    assert "SQLAlchemy 2" in cli(*search, "hydra.sweeper.storage=sqlite:///x.db", status=2)
    assert "maximises" in cli(*search, "hydra.sweeper.direction=minimize", status=2)
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("text", "sigma", "trials", "note"),
    [
        ("method: random", "{distribution: log_uniform, min: -4, max: -1}", 3, "log_uniform"),
        ("method: random\nrun_cap: 2", "{min: 0.1, max: 0.5}", 2, ""),
        ("method: bayes", "{values: [0.1, 0.2], probabilities: [0.3, 0.7]}", 3, "ignored"),
        (
            "method: grid\nearly_terminate: {type: hyperband, min_iter: 2, strict: true}",
            "{values: [0.1]}",
            1,
            "early_terminate",
        ),
        (
            "method: grid\nmetric: {name: eval/return_mean, target: -1000000}",
            "{values: [0.1, 0.2]}",
            1,
            "metric.target",
        ),
    ],
)
def test_what_wandb_accepts_runs(text, sigma, trials, note, cli):
    output = local(cli, f"{text}\nparameters:\n  algo.sigma: {sigma}", "--count", 3)
    assert output.count("Trial ") == trials
    assert note in output


def test_a_decimal_comma_is_named(cli):
    text = "method: random\nparameters:\n  algo.sigma:\n    min: 0,05\n    max: 0.5"
    assert "s.yaml: algo.sigma: min must be a number" in local(cli, text, status=2)


def test_an_agents_trial_that_does_not_fit_or_diverges_is_no_failure_to_it(cli, monkeypatch):
    def diverge(*_, **__):
        raise DivergedError("Learning diverged.")

    monkeypatch.setenv("WANDB_SWEEP_PARAM_PATH", "trial.yaml")
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setattr("rlbench.studies.outcome.execute", diverge)
    for algo, line in (("ddpg", "skipped: "), ("cma", "failed: Learning diverged")):
        Path("trial.yaml").write_text(f"algo: {{value: {algo}}}")
        assert line in cli("env=cartpole", f"algo={algo}")


def test_an_agent_fails_with_its_trials(server, monkeypatch):
    monkeypatch.setenv("WANDB_AGENT_MAX_INITIAL_FAILURES", "1")
    Path("s.yaml").write_text("method: grid\nparameters: {algo: {values: [cma]}}")
    server.trials = [{"algo": "nothing"}]
    assert "agent failed" in command("sweep", "s.yaml", "env=cartpole", status=1)


def test_a_preempted_trial_says_so_and_continues_when_it_is_handed_back(server):
    Path("s.yaml").write_text("method: grid\nparameters: {algo.sigma: {values: [0.2]}}")
    fixed = [*POINT, "budget.iterations=300", "launcher=local", "logger.video=false"]
    server.trials = [{"algo.sigma": 0.2}]
    with started("sweep", "s.yaml", *fixed) as agent:
        wait_for(lambda: any(map(RunFolder.lines, find_runs(Path("outputs")))), agent)
        terminate_all(agent)
        assert "Traceback" not in finish(agent, 143)
    [run] = server.runs.values()
    assert (run["preempting"], run["exit"]) == (True, 255)

    server.trials = [{"algo.sigma": 0.2}]
    assert "Continuing after" in command("sweep", "--join", "team/rlbench/sweep1", "--count", 1)
    assert [row["iteration"] for row in run["history"][:-1]] == list(range(1, 301))
