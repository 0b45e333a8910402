"""Ranks that cannot find each other, and ranks that never start."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rlbench.runs import lock
from tests.helpers import POINT, command, finish, wait_for

# The command line, with a spawn that starts `ranks.sh` in place of Python.
SPAWNING = """
import os, sys
from rlbench.cli.main import main
from rlbench.launchers import mpi

sys.executable, mpi.SPAWN_SECONDS = os.path.abspath("ranks.sh"), float(sys.argv.pop(1))
sys.exit(main())
"""


def test_srun_without_a_plugin_gives_one_error(cli, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "3")
    output = ""
    for task, status in enumerate([2, 0, 0]):
        monkeypatch.setenv("SLURM_PROCID", str(task))
        output += cli(*POINT, "launcher=mpi", status=status)
    assert output.count("\n") == output.count("--mpi=pmix") == 1
    assert not Path("outputs").exists()


def test_sruns_tasks_may_train_runs_of_their_own_but_not_the_same(cli, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "3")
    monkeypatch.setenv("SLURM_PROCID", "1")
    cli(*POINT, "launcher=local", "run_dir=run")
    with lock.holding(Path("run")):
        assert "no MPI plugin" in cli(*POINT, "launcher=local", "run_dir=run", status=2)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"PMI_SIZE": "65"}, "65 ranks were started, but mpi4py's MPICH sees 1"),
        ({"OMPI_COMM_WORLD_SIZE": "3"}, "Open MPI started 3 ranks, but mpi4py has loaded MPICH"),
    ],
)
def test_ranks_of_another_mpi_give_one_error(variables, message):
    env = os.environ | variables
    assert message in command(*POINT, env=env, status=2)
    assert command(*POINT, env=env | {"PMI_RANK": "2"}) == ""
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("seconds", "status", "message"), [(1, 1, "could not spawn 1 rank"), (300, 143, "Interrupted")]
)
def test_a_spawn_that_fails_ends_with_an_error_or_a_signal(seconds, status, message):
    Path("ranks.sh").write_text("#!/bin/sh\ntouch spawned\nexit 1\n")
    Path("ranks.sh").chmod(0o755)
    settings = [str(seconds), *POINT, "launcher=mpi", "launcher.workers=1"]
    with subprocess.Popen(
        [sys.executable, "-c", SPAWNING, *settings],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        if status == 143:
            wait_for(Path("spawned").exists, process)
            process.send_signal(signal.SIGTERM)
        output = finish(process, status)
    assert message in output
    assert "Traceback" not in output
