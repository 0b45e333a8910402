"""Studies through launcher plugins. Scripts stand in for Slurm, which tests/cluster runs."""

import os
import pickle
import signal
from pathlib import Path

import psutil
import pytest

import rlbench
from rlbench.runs.folder import find_runs
from rlbench.studies import slurm
from rlbench.system import machine
from tests.helpers import POINT, finish, outcome, started, train, wait_for

SLURM = ["-m", *POINT, "launcher=local", "hydra/launcher=submitit_slurm"]
LOCAL = ["-m", *POINT, "launcher=local", "hydra/launcher=submitit_local"]
# The queue is a file, to which sbatch adds an array's jobs. None of them ever starts.
COMMANDS = {
    "srun": "",
    "scontrol": "echo 'MaxArraySize            = 3'",
    "squeue": "if [ -e down ]; then echo 'no controller' >&2; exit 1; fi; cat queue",
    "sbatch": r"""
        if [ -e full ]; then echo 'QOSMaxSubmitJobPerUserLimit' >&2; exit 1; fi
        echo "cores=$SRUN_CPUS_PER_TASK" >> submissions
        id=$((100 + $(wc -l < submissions)))
        last=$(sed -n 's/.*--array=0-\([0-9]*\).*/\1/p' "$1")
        { [ "$last" ] && seq -f "${id}_%g PENDING" 0 "$last" || echo "$id PENDING"; } >> queue
        echo "Submitted batch job $id"
    """,
}


@pytest.fixture
def waiting(project, monkeypatch):
    """A list of what happens each time that the study waits. After the last, Ctrl-C is pressed."""
    Path("bin").mkdir()
    Path("queue").touch()
    for name, script in COMMANDS.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project / 'bin'}{os.pathsep}{os.environ['PATH']}")
    events, sleep = [], slurm.time.sleep

    def happen(seconds):
        if seconds < slurm.SHORTEST_POLL:  # a library's own
            return sleep(seconds)
        if not events:
            raise KeyboardInterrupt
        return events.pop(0)()

    monkeypatch.setattr(slurm.time, "sleep", happen)
    return events


def run_job(job_id):
    [file] = Path("outputs").rglob(f"{job_id}_submitted.pkl")
    pickle.loads(file.read_bytes()).result()


def set_state(job_id, state):
    queue = Path("queue").read_text()
    Path("queue").write_text(queue.replace(f"{job_id} PENDING", f"{job_id} {state}"))


def test_a_study_is_split_into_arrays_and_not_submitted_twice(waiting, cli):
    study = [*SLURM, "hydra.launcher.cpus_per_task=8", "seed=range(7)"]
    output = cli(*study, status=130)
    for part in ("3 jobs of array 101", "3 jobs of array 102", "job 103", "scancel 101 102 103"):
        assert part in output
    assert Path("submissions").read_text() == "cores=8\n" * 3
    assert "Already in Slurm's queue: 3 jobs of array 101, " in cli(*study, status=130)
    assert Path("submissions").read_text().count("\n") == 3

    set_state("102_1", "CANCELLED")
    assert "Submitted to Slurm: 2 jobs of array 104" in cli(*SLURM, "seed=range(8)", status=130)


def test_a_job_killed_for_memory_is_named_and_the_others_finish(waiting, cli):
    waiting += [Path("down").touch, Path("down").unlink, lambda: run_job("101_0")]
    waiting += [lambda: set_state("101_1", "OUT_OF_MEMORY"), lambda: None]
    output = cli(*SLURM, "seed=0,1", status=1)
    assert "Still waiting. Slurm's squeue failed: no controller" in output
    assert "FAILED: seed=1\nSlurm job 101_1 ended as OUT_OF_MEMORY" in output
    assert "1 failed, 1 finished" in output
    assert "Traceback" not in output
    assert outcome(rlbench.load_runs().dir[0]) == outcome(train(*POINT, "run_dir=alone").dir)


def test_hardware_is_checked_where_the_job_runs(waiting, cli, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 10)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    waiting += [lambda: [run_job(f"101_{index}") for index in range(2)]]
    learner = ["algo=ddpg", "env=pendulum", "launcher=local", "hydra/launcher=submitit_slurm"]
    output = cli("-m", *learner, "device=cuda,cpu", status=2)
    submitted, summary = output.split("Submitted to Slurm: 2 jobs of array 101")
    assert "refused" not in submitted
    assert "REFUSED: device=cuda\ndevice: torch sees no CUDA device here" in summary
    assert "this process may use 0.0 GB" in summary.partition("REFUSED: device=cpu\n")[2]


def test_a_run_that_finished_on_any_device_is_not_submitted_again(waiting, cli):
    train(*POINT, "device=cpu")
    assert "1 finished" in cli(*SLURM, "device=auto")
    assert not Path("submissions").exists()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no srun", "srun and sbatch are not on PATH"),
        ("full", "Slurm did not take its job: QOSMaxSubmitJobPerUserLimit"),
        ("tasks", "each task would train the same run"),
    ],
)
def test_jobs_that_cannot_be_submitted_are_named(fault, message, waiting, cli, monkeypatch):
    Path(fault).touch()
    if fault == "no srun":
        monkeypatch.setenv("PATH", "")
    more = ["hydra.launcher.tasks_per_node=2"] if fault == "tasks" else []
    summary = cli(*SLURM, "seed=0,1", *more, status=2).partition("REFUSED: seed=0\nREFUSED: seed=1")
    assert message in summary[2]
    assert "2 refused" in summary[0]


def test_a_damaged_ledger_submits_nothing(waiting, cli):
    cli(*SLURM, status=130)
    Path("outputs/.launcher/jobs.json").write_text("{")
    assert "jobs.json: is damaged" in cli(*SLURM, status=1)
    assert Path("submissions").read_text().count("\n") == 1


def hanging():
    return [psutil.Process(int(path.suffix[1:])) for path in Path().glob("hanging.*")]


@pytest.mark.parametrize("saved_between", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_preempted_job_is_requeued(saved_between):
    Path("break").touch()
    with started(*LOCAL, "env.kwargs.fault=hang") as process:
        wait_for(hanging, process)
        [job], [run] = hanging(), find_runs(Path("outputs"))
        Path("break").unlink()
        job.terminate()
        wait_for(lambda: not saved_between or run.record()["status"] == "interrupted", process)
        job.send_signal(signal.SIGUSR2)
        assert "1 finished" in finish(process)
    [log] = Path("outputs").rglob("*_log.out")
    assert "Continuing after iteration 0" in log.read_text().partition("Requeued job")[2]
    assert outcome(run.path) == outcome(train(*POINT, "env.kwargs.fault=hang", "run_dir=calm").dir)


def test_submitit_runs_a_study_and_a_killed_job_takes_no_other_along():
    Path("break").touch()
    with started(*LOCAL, "env.kwargs.fault=hang,null", "algo.sigma=0.1,-1") as process:
        wait_for(hanging, process)
        hanging()[0].kill()
        output = finish(process, status=1)
    assert "FAILED: env.kwargs.fault=hang algo.sigma=0.1\njob " in output
    assert "1 failed, 1 finished, 2 refused" in output
    assert "Traceback" not in output
    assert len(list(Path("outputs/.launcher").rglob("*_log.out"))) == 2
    assert not Path("multirun").exists()
    [stored] = rlbench.load_runs().query("status == 'finished'").dir
    alone = train(*POINT, "env.kwargs.fault=null", "algo.sigma=0.1", "run_dir=alone")
    assert outcome(stored) == outcome(alone.dir)


def test_any_other_launcher_plugin_runs_a_study(cli):
    Path("conf/hydra/launcher").mkdir(parents=True)
    Path("conf/hydra/launcher/own.yaml").write_text("defaults: [basic]\n")
    assert "2 finished" in cli("-m", *POINT, "launcher=local", "seed=0,1", "hydra/launcher=own")
    assert len(list(Path("outputs/.launcher").glob("*/*.json"))) == 2
