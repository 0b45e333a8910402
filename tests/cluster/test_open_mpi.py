"""Open MPI over the three hosts, started by `mpiexec` and by `srun`."""

import contextlib
import os
import re
import signal
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from rlbench.runs.folder import RunFolder
from tests.cluster import hosts
from tests.cluster.jobs import (
    PACED,
    assert_same_bits_as_local,
    field,
    iterations,
    slurm,
    wait_for,
    wait_for_idle_hosts,
    wait_for_state,
)
from tests.helpers import ROOT, command, finish, started
from tests.tiny import CASES

pytestmark = pytest.mark.cluster
# One rank on each host. The root is on node1, as these tests are.
ALLOCATE = ["salloc", "--quiet", "--nodes=3", "--ntasks=3"]
WAYS = {"mpiexec": [*ALLOCATE, "mpiexec"], "srun": ["srun", "--nodes=3", "--mpi=pmix"]}
RUN = [*PACED, "run_dir=run"]


@pytest.mark.parametrize("name", ["cma", "neat", "world_model", "ddpg", "ppo", "dial", "pbt"])
def test_each_family_runs_on_hosts_that_cannot_see_its_folder(name):
    settings = [*CASES[name], "budget.iterations=3"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.chdir(folder):
        assert slurm("srun", "-N3", "--chdir=/", "sh", "-c", f"! test -d {folder} || hostname") == (
            "node1"
        )
        assert "2 mpi worker(s)" in command(*settings, "run_dir=run", prefix=WAYS["mpiexec"])
        assert_same_bits_as_local("run", *settings)


def submit(*options):
    Path("brake0").touch()
    script = ROOT / "experiments/mpi.sbatch"
    job = slurm("sbatch", "--parsable", "--nodes=3", "--ntasks=3", *options, script, *RUN)
    wait_for(lambda: iterations("run") > 1)
    return job


def test_the_shipped_batch_file_requeues_itself():
    job = submit("--time=3")  # so the warning comes within the first minute
    wait_for(lambda: RunFolder("run").record()["status"] == "interrupted")
    Path("brake0").unlink()
    wait_for_state(job, "COMPLETED")
    assert field(job, "RestartCnt") == "1"
    log = Path(f"slurm-{job}.out").read_text()
    assert log.count("2 mpi worker(s)") == 2
    assert re.search("Continuing after iteration [1-9]", log)
    assert_same_bits_as_local("run", *PACED)


def test_a_cancelled_batch_job_is_saved_and_stays_cancelled():
    job = submit()
    slurm("scancel", job)
    wait_for_state(job, "CANCELLED")
    assert RunFolder("run").record()["status"] == "interrupted"
    assert field(job, "RestartCnt") == "0"


@pytest.mark.parametrize("way", WAYS)
def test_a_host_that_is_cut_off_ends_the_job_and_the_same_command_continues(way):
    Path("brake0").touch()
    settings = [*RUN, "launcher.task_timeout=10"]
    with started(*settings, prefix=WAYS[way]) as process:
        wait_for(lambda: iterations("run") > 1, process)
        hosts.plug("node3", "cut")
        cut = time.monotonic()
        wait_for(lambda: RunFolder("run").record()["status"] == "failed", process)
        saved = time.monotonic()
        output = finish(process, status=None)
    print(f"Saved after {saved - cut:.0f} s, and ended after {time.monotonic() - cut:.0f} s.")
    assert "\x1b" not in output  # a log is no place for the live line
    assert "no result within launcher.task_timeout=10 seconds" in output
    hosts.plug("node3", "direct")
    Path("brake0").unlink()
    wait_for_idle_hosts()
    assert re.search("Continuing after iteration [1-9]", command(*settings, prefix=WAYS[way]))
    assert_same_bits_as_local("run", *PACED)


def test_srun_without_a_plugin_gives_one_error():
    output = command(*RUN, "launcher=mpi", prefix=["srun", "--nodes=3"], status=2)
    assert output.count("with no MPI plugin") == 1
    assert not Path("run").exists()


@pytest.mark.parametrize(("name", "saves"), [("SIGUSR1", True), ("SIGINT", False)])
def test_a_signal_to_mpiexec_leaves_a_run_that_continues(name, saves):
    Path("brake0").touch()
    with started(*RUN, "checkpoint.every_seconds=0", prefix=WAYS["mpiexec"]) as process:
        wait_for(lambda: iterations("run") > 1, process)
        [mpiexec] = psutil.Process(process.pid).children()
        mpiexec.send_signal(getattr(signal, name))
        output = finish(process, status=None)
    assert "Interrupted, and saved" in output or not saves
    Path("brake0").unlink()
    assert "damaged" not in command(*RUN, "launcher=local")
    assert_same_bits_as_local("run", *PACED)


def test_open_mpi_spawns_a_rank_per_core_and_refuses_too_many():
    settings = [*RUN, "budget.iterations=2", "launcher=mpi"]
    output = command(*settings, f"launcher.workers={4 * os.cpu_count()}", status=None)
    assert "could not spawn" in output
    assert "Traceback" not in output
    command(*settings)
    assert_same_bits_as_local("run", *PACED, "budget.iterations=2")
