"""The habits of Hydra's users."""

import datetime
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import rlbench
from rlbench.config.compose import compose
from rlbench.runs.folder import find_runs
from tests.helpers import BRIEF, POINT, command

LOCAL = "launcher=local"


@pytest.fixture
def elsewhere(project):
    """A config folder that is not ./conf, with an environment, its preset and a study."""
    files = {
        "env/point": "name: point\nid: mine:Point-v0",
        "preset/cma_point": "algo: {population: 5}\nbudget: {iterations: 1}",
        "experiment/own": "grid: {env: [point], seed: [0, 1]}\nbudgets: {point: {iterations: 2}}",
    }
    for name, text in files.items():
        (path := project / "my configs é" / f"{name}.yaml").parent.mkdir(parents=True)
        path.write_text(text)
    return ["--config-dir", "my configs é"]


def test_config_dir_adds_options_presets_and_studies_also_for_other_processes(elsewhere, cli):
    assert "cma*" in next(line for line in cli("list", *elsewhere).splitlines() if "point" in line)
    cli("experiment=own", *elsewhere, *BRIEF, "--jobs", 2)
    assert rlbench.load_runs()[["algo.population", "iterations"]].values.tolist() == [[5, 2]] * 2
    assert compose(["hydra.searchpath=['file://my configs é']", "env=point"]).settings.env.id


def test_cfg_prints_a_package_with_its_preset_and_writes_nothing(cli):
    output = cli("env=walker", "algo.population=7", "--cfg", "job", "-p", "algo")
    assert output.startswith("# @package algo")
    assert [yaml.safe_load(output)[key] for key in ("averaging", "population")] == [0.8, 7]
    both = cli("-m", "env=xor", "seed=4,5", "--cfg", "job")
    assert [config["seed"] for config in yaml.safe_load_all(both)] == [4, 5]
    plugin = cli("env=xor", "hydra/sweeper=optuna", "--cfg", "hydra", "-p", "hydra.sweeper")
    assert "n_trials" in yaml.safe_load(plugin)
    assert not Path("outputs").exists()


def test_info_shows_the_search_path_the_defaults_and_the_real_settings(elsewhere):
    output = command("env=point", *elsewhere, "--info")
    assert all(part in output for part in ("my configs é", "algo/_strategy", "population: 5"))
    assert not Path("outputs").exists()


def test_tab_completion_in_a_real_shell(elsewhere):
    os.rename(elsewhere[1], "conf")
    script = """
        eval "$(rlbench -sc install=bash)"
        COMP_LINE='rlbench env=poi' COMP_CWORD=1 hydra_bash_completion
        echo "${COMPREPLY[@]}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == ["env=point"]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("algo=d", {"algo=d4pg", "algo=ddpg", "algo=dial", "algo=dqn"}),
        ("algo=openes algo.sigma_", {"algo.sigma_decay=", "algo.sigma_floor="}),
        ("algo=_", set()),
    ],
)
def test_tab_completion_offers_options_and_keys(line, offered, cli, monkeypatch):
    monkeypatch.setenv("COMP_LINE", f"rlbench {line}")
    assert set(cli("-sc", "query=bash").split()) == offered


def test_glob_chooses_among_a_groups_options(cli):
    output = cli("-m", "algo=glob(d*,exclude=[dial,dqn])", "env=pendulum", "--cfg", "job")
    assert [config["algo"]["name"] for config in yaml.safe_load_all(output)] == ["d4pg", "ddpg"]


def test_resolvers_and_hydras_own_name_for_the_folder(monkeypatch, project):
    monkeypatch.setenv("SCRATCH", "fast")
    job = compose(["env=xor", "seed=3", "hydra.run.dir=${oc.env:SCRATCH}/${now:%Y}/${seed}"])
    assert job.path == project / "fast" / str(datetime.date.today().year) / "3"
    (project / "conf/preset").mkdir(parents=True)
    (project / "conf/preset/cma_xor.yaml").write_text("hydra: {run: {dir: 'runs/${env.name}'}}")
    assert compose(["env=xor"]).path == project / "runs/xor"


@pytest.mark.parametrize("jobs", [1, 2])
def test_all_runs_of_a_study_get_one_time(jobs, cli):
    cli("-m", *POINT, "seed=0,1", "hydra.sweep.dir=at/${now:%S-%f}", "--jobs", jobs, LOCAL)
    [folder] = Path("at").iterdir()
    assert len(list(find_runs(folder))) == 2


def test_optuna_maximises_the_validation_return_and_continues(cli):
    search = ["-m", *POINT, LOCAL, "hydra/sweeper=optuna", "env.kwargs.bonus=interval(0,9.0)"]
    search += ["--finalists", 0]
    cli(*search, "hydra.sweeper.n_trials=2")
    stamps = {path: path.stat().st_mtime_ns for path in Path("outputs").rglob("run.json")}
    output = cli(*search, "hydra.sweeper.n_trials=4")
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in stamps.items())
    trials = rlbench.load_runs("outputs/sweeps")
    assert (len(stamps), len(trials), set(trials["eval.final"])) == (2, 4, {"validation"})
    [results] = Path("outputs").rglob("optimization_results.yaml")
    assert yaml.safe_load(results.read_text())["best_value"] == trials.return_mean.max()
    assert "Best of 4 trials" in output
    assert not Path("multirun").exists()


def test_a_sweepers_bounds_are_checked_before_its_first_trial(cli):
    output = cli("-m", *POINT, "hydra/sweeper=optuna", "algo.sigma=interval(-1.0,1)", status=2)
    assert "algo.sigma: must be greater than 0" in output
    assert not Path("outputs").exists()


def test_a_users_own_hydra_app_is_left_as_it_was():
    Path("app.py").write_text(
        "import hydra, rlbench\n"
        "@hydra.main(version_base=None)\n"
        "def main(config):\n"
        f"    rlbench.train(*{[*POINT, LOCAL]})\n"
        "    print(hydra.compose(overrides=['+mine=1']))\n"
        "main()"
    )
    assert "{'mine': 1}" in subprocess.check_output([sys.executable, "app.py"], text=True)
