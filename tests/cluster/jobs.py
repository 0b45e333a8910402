"""What the tests on the cluster share."""

import subprocess
from pathlib import Path

from rlbench.runs.folder import RunFolder
from tests import helpers
from tests.helpers import BRIEF, outcome, train

PACED = ["env=gym", "env.entry_point=tests.cluster.paced:Paced", "env.max_steps=3", "model=linear"]
PACED += ["algo=openes", "algo.population=4", "algo.episodes=1", "env.lanes_per_task=2", *BRIEF]
PACED += ["budget.iterations=150"]


def wait_for(condition, process=None):
    helpers.wait_for(condition, process, seconds_between=0.5)


def slurm(*command):
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def field(job, name):
    return slurm("squeue", "-h", "--states=all", "-j", job, f"--Format={name}")


def wait_for_state(job, state):
    wait_for(lambda: field(job, "State") == state)


def wait_for_idle_hosts():
    wait_for(lambda: slurm("sinfo", "-hp", "main", "-o%D %T") == "3 idle")


def iterations(path):
    file = RunFolder(path).metrics_file
    return file.read_text().count("\n") if file.exists() else 0


def assert_same_bits_as_local(path, *settings):
    for brake in Path().glob("brake*"):
        brake.unlink()
    assert outcome(path) == outcome(train(*settings, f"run_dir=local/{Path(path).name}").dir)
