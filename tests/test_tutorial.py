"""The tutorial's files and commands, taken from its page."""

import glob
import os
import re
import runpy
import shlex
import string
import subprocess
import sys
from pathlib import Path

import pytest

import rlbench
from rlbench.runs.folder import RunFolder
from tests.helpers import ROOT, built_wheel, write_example_files

PAGE = (ROOT / "docs/tutorial.md").read_text()
INSTALLING, VARIABLES, *COMMANDS = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def files():
    write_example_files("tutorial")


def words_of(command, variables):
    """What a shell makes of a command."""
    words = shlex.split(string.Template(command.replace("\\\n", " ")).substitute(variables))
    return [found for word in words for found in (glob.glob(word) if "*" in word else [word])]


def check_the_story(output):
    """Check what the page says of any budget, and return each label's mean test return."""
    runs = rlbench.load_runs("outputs")
    assert "ok: a seed fixes its episode" in output
    assert "Recommended: " in output
    for folder in runs[runs["algo"] == "cma"]["dir"]:
        record = RunFolder(folder).record()
        assert [found["title"] for found in record["diagnoses"]] == ["Misled by shaping"]
        assert record["result"]["info_last/stock"] < 5
    assert Path("paper/curves_steps.pdf").stat().st_size
    assert "Rule of thumb" in Path("paper/scores.tex").read_text()
    cheap, _, dear = map(int, re.findall(r"catch (\d+)%", output))
    assert cheap < dear
    scores = runs.groupby("algo")["return_mean"].mean()
    assert scores["cma"] < scores["rule"] < scores["tuned"]
    return scores


def test_the_commands_run_with_the_pages_small_budget(cli, capsys):
    variables = dict(re.findall(r"`([A-Z]+)=(\S+)`", PAGE))
    output = ""
    for command in COMMANDS:
        program, *arguments = words_of(command, variables)
        if program == "python":
            runpy.run_path(*arguments)
            output += capsys.readouterr().out
        elif "env=lake" in arguments:  # Starting workers would cost more than these runs do.
            output += cli(*arguments, "launcher=local")
        else:
            output += cli(*arguments)
    check_the_story(output)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_whole_tutorial_runs_when_installed(source, tmp_path_factory):
    """rlbench goes into a folder of its own, and borrows its dependencies from the tests'."""
    site = tmp_path_factory.mktemp("site")
    package = built_wheel(site) if source == "wheel" else f"git+{ROOT.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", site, package]
    subprocess.run(pip, check=True)

    path = os.pathsep.join([str(site / "bin"), os.environ["PATH"]])
    where = "command -v rlbench\npython -c 'import rlbench; print(rlbench.__file__)'\n"
    script = "".join([where, VARIABLES, *COMMANDS])
    with Path("output.txt").open("w") as log:
        done = subprocess.run(
            ["bash", "-euc", script],
            env=os.environ | {"PATH": path, "PYTHONPATH": str(site)},
            stdout=log,
            stderr=log,
        )
    output = Path("output.txt").read_text()
    assert done.returncode == 0, output
    assert output.split()[:2] == [str(site / "bin/rlbench"), str(site / "rlbench/__init__.py")]
    scores = check_the_story(output)
    assert scores["rule"] < scores["ppo"] < scores["tuned"]
