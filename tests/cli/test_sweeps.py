import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rlbench
from rlbench.config.compose import compose
from rlbench.studies import sweep_file
from tests.helpers import BRIEF, ROOT, command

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
    output = cli("sweep", "my sweep é.yaml", "--local", *FIXED)
    table = rlbench.load_runs("outputs/sweeps")
    assert sorted(zip(table.env, table["algo.sigma"], strict=True)) == [
        (e, s) for e in ("cartpole", "pendulum") for s in (1e-4, 0.5)
    ]
    assert set(table["eval.final"]) == {"validation"}
    assert table["model.hidden"][0] == [3, 2]
    assert "no runs there" in cli("report", "outputs", status=2)

    line = next(line for line in output.splitlines() if line.startswith("  python -m rlbench"))
    best = compose(shlex.split(line)[3:]).settings
    winner = table.loc[table.return_mean.idxmax()]
    assert (best.env.name, best.algo.sigma, best.eval.final) == (
        winner.env,
        winner["algo.sigma"],
        "test",
    )
    (project / "conf/preset").mkdir(parents=True)
    (project / f"conf/preset/cma_{winner.env}.yaml").write_text(output.partition(".yaml:\n")[2])
    assert compose([f"env={winner.env}"]).settings.hash() == best.hash()


@pytest.mark.parametrize("method", ["random", "bayes"])
def test_a_search_continues_where_it_stopped(method, cli):
    Path("s.yaml").write_text(
        f"method: {method}\nparameters:\n  algo.sigma: {{min: 0.01, max: 1.0}}\n"
    )
    arguments = ["sweep", "s.yaml", "--local", "env=cartpole", *FIXED, "--count"]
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


def test_a_registered_sweep_serves_our_agent_and_a_plain_one(server):
    Path("s.yaml").write_text(GRID)
    values = {"env": "pendulum", "algo.sigma": 1e-4, "model.hidden": [3, 2], "env.max_steps": None}
    server.trials = [values, values, values]
    assert "sweep --join" in command("sweep", "s.yaml", "--count", 1, *FIXED, "logger.video=false")
    assert server.sweep["metric"] == {"name": "eval/return_mean", "goal": "maximize"}
    assert "algo.sigma=0.0001" in command("sweep", "--join", "team/rlbench/sweep1", "--count", 1)
    agent = [sys.executable, "-m", "wandb", "agent", "--count", "1", "team/rlbench/sweep1"]
    subprocess.run(agent, check=True, timeout=400)

    [trial] = rlbench.load_runs("outputs/sweeps").to_dict("records")  # drawn thrice, trained once
    assert {key: trial[key] for key in values} == values
    assert [run["summary"]["eval/return_mean"] for run in server.runs.values()] == [
        trial["return_mean"]
    ] * 3
    assert {run["sweep"] for run in server.runs.values()} == {"sweep1"}


def test_without_a_login_a_sweep_points_to_local():
    Path("s.yaml").write_text(GRID)
    assert "--local" in command("sweep", "s.yaml", status=2)
