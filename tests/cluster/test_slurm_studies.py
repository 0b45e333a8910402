"""Studies through `hydra/launcher=submitit_slurm`, on real Slurm."""

import os
import re
import signal
from pathlib import Path

import pytest

from rlbench.runs.folder import find_runs
from tests.cluster.jobs import PACED, assert_same_bits_as_local, field, iterations, slurm, wait_for
from tests.helpers import command, finish, started

pytestmark = pytest.mark.cluster
STUDY = ["-m", *PACED, "launcher=local", "hydra/launcher=submitit_slurm"]


def submitted(process):
    """The id of the job or the array, which is the first thing printed."""
    return re.fullmatch(r"Submitted to Slurm: .* (\d+)\n", process.stdout.readline())[1]


def log_of(job):
    return "".join(path.read_text() for path in sorted(Path("outputs").rglob(f"{job}_0_log.*")))


def runs_under_way(count):
    wait_for(lambda: sum(iterations(r.path) > 1 for r in find_runs(Path("outputs"))) == count)
    return {run.config()["env"]["kwargs"]["brake"]: run for run in find_runs(Path("outputs"))}


def test_a_study_outlives_a_logout_a_time_out_and_a_requeue():
    study = [*STUDY, "env.kwargs.brake=0,1", "hydra.launcher.max_num_timeout=1"]
    study += ["hydra.launcher.timeout_min=3"]  # so the warning comes within the first minute
    Path("brake0").touch(), Path("brake1").touch()
    with started(*study) as process:
        array = submitted(process)
        os.killpg(process.pid, signal.SIGHUP)
        finish(process, status=None)
    with started(*study) as process:
        assert process.stdout.readline() == f"Already in Slurm's queue: 2 jobs of array {array}\n"
        runs = runs_under_way(2)
        slurm("scontrol", "requeue", f"{array}_1")
        for brake in (1, 0):
            wait_for(lambda run=runs[brake]: run.record()["status"] == "interrupted", process)
            Path(f"brake{brake}").unlink()
        output = finish(process)
    assert "2 finished" in output
    assert "Submitted" not in output
    assert "this job is timed-out" in log_of(f"{array}_0")
    assert "timed-out" not in log_of(f"{array}_1")
    for index, run in runs.items():
        assert field(f"{array}_{index}", "RestartCnt") == "1"
        assert re.search("Continuing after iteration [1-9]", log_of(f"{array}_{index}"))
        assert_same_bits_as_local(run.path, *PACED, f"env.kwargs.brake={index}")


@pytest.mark.parametrize("by", ["an urgent job", "SIGTERM and then SIGUSR2"])
def test_a_preempted_job_is_requeued(by):
    Path("brake0").touch()
    with started(*STUDY, "env.kwargs.brake=0", "fresh=true") as process:
        job = submitted(process)
        run = runs_under_way(1)[0]
        if by == "an urgent job":
            slurm("sbatch", "-purgent", "--exclusive", "-w", field(job, "NodeList"), "--wrap=true")
        else:
            slurm("scancel", "--signal=TERM", job)
        wait_for(lambda: run.record()["status"] == "interrupted", process)
        Path("brake0").unlink()
        if by != "an urgent job":
            slurm("scancel", "--signal=USR2", job)
        assert "1 finished" in finish(process)
    assert re.search("signal SIGTERM.*Continuing after iteration [1-9]", log_of(job), re.DOTALL)
    assert_same_bits_as_local(run.path, *PACED, "env.kwargs.brake=0")


def test_arrays_are_split_jobs_get_their_cores_and_one_is_killed_for_memory():
    limits = ["hydra.launcher.cpus_per_task=2", "hydra.launcher.mem_gb=1", "budget.iterations=2"]
    output = command(*STUDY, *limits, "env.kwargs.ballast=0,1200", "seed=0,1", status=1)
    assert re.search(r"Slurm: 3 jobs of array \d+\nSubmitted to Slurm: job \d+\n", output)
    assert re.search(r"FAILED: env.kwargs.ballast=1200 seed=0\nSlurm job \d+_2 ended as", output)
    assert "2 failed, 2 finished" in output
    assert "Traceback" not in output
    assert {run.record()["hardware"]["cores"] for run in find_runs(Path("outputs"))} == {2}
