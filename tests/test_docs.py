"""The manual's examples run, and its generated pages are current."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from experiments.pages import comparison as comparison_page
from experiments.pages import results as results_page
from rlbench.config.compose import compose
from rlbench.studies.plan import plan
from tests.helpers import ROOT, build, outcome, write_example_files
from tests.tiny import CASES, MORE

EXTENDING = (ROOT / "docs/extending.md").read_text()
COMMANDS = re.findall(r"```sh\nrlbench (.*)\n```", EXTENDING)
[HYBRID] = [line for line in COMMANDS if "cem_rl" in line]


@pytest.fixture
def examples():
    write_example_files("extending")


@pytest.mark.parametrize(
    "line", [line for line in COMMANDS if line != HYBRID], ids=lambda line: line.split()[0]
)
def test_each_extension_learns_cartpole_and_resumes_exactly(line, examples, cli):
    arguments = [*shlex.split(line), "eval.episodes=5"]
    cli(*arguments, "run_dir=whole")
    assert outcome("whole")[1]["return_mean"] > 200
    local = [text for text in arguments if not text.startswith("launcher")] + ["launcher=local"]
    cli(*local, "run_dir=split", "budget.iterations=3")
    cli("resume", "split", arguments[-2])
    assert outcome("split") == outcome("whole")


def test_the_hybrid_learns_pendulum_and_resumes_exactly(examples, cli):
    assert len(Path("cem_rl.py").read_text().splitlines()) < 40
    arguments = [*shlex.split(HYBRID), "eval.episodes=20", "launcher=local"]
    cli(*arguments, "run_dir=whole", "budget.iterations=2")
    cli(*arguments, "run_dir=split", "budget.iterations=1")
    cli("resume", "split", "budget.iterations=2")
    assert outcome("split") == outcome("whole")
    cli("resume", "whole", "budget.iterations=24")
    assert outcome("whole")[1]["return_mean"] > -700  # It starts below -1,100.


def test_the_python_page_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec("".join(blocks), names := {})
    assert names["actions"].shape == (2, 1)
    assert len(names["curves"]) == 20
    assert (names["run"].result, names["light"].result["episodes"]) == (None, 100)


def test_the_strategies_work_alone(examples):
    output = subprocess.run(
        [sys.executable, "alone.py"], capture_output=True, text=True, check=True
    )
    assert output.stdout.split("\n")[:2] == ["[1. 1. 1. 1. 1. 1. 1. 1. 1. 1.]"] * 2


@pytest.mark.parametrize("name", [name for name in CASES if name not in MORE and name != "es"])
def test_an_algorithms_page_has_its_command_and_its_metrics(name):
    page = (ROOT / f"docs/algorithms/{name}.md").read_text()
    command = re.search(r"```sh\nrlbench (.*)", page)[1]
    assert compose(shlex.split(command)).settings.algo.name == name
    algorithm, reference = build(*CASES[name]), (ROOT / "docs/metrics.md").read_text()
    logged = {key.removeprefix("train/") for _ in range(3) for key in algorithm.step()}
    assert [key for key in logged if f"`{key}`" not in reference] == []
    listed = re.findall(r"`(\w+)`", re.search(r"Metrics.*", page)[0])
    assert set(listed) <= logged


def test_the_generated_pages_are_current():
    assert (ROOT / "docs/results.md").read_text() == results_page.render()
    assert (ROOT / "docs/comparison.md").read_text() == comparison_page.render()


def test_the_example_of_a_study_has_sound_settings():
    page = (ROOT / "docs/studies.md").read_text()
    content, name = re.search(r"```yaml\n(# (\S+)\n.*?)```", page, re.DOTALL).groups()
    Path(name).parent.mkdir(parents=True)
    Path(name).write_text(content)
    runs = plan([f"experiment={Path(name).stem}"], multirun=False).runs
    assert len(runs) == 16
    assert {compose(run).settings.algo.n_step for run in runs if "seed=0" in run} == {1, 5}
