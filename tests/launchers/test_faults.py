"""Real processes and real `mpiexec`, with environments that go wrong and signals from outside."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder
from tests.helpers import POINT, command, finish, gone, outcome, started, train, wait_for

# The ranks for mpiexec, and the launcher's settings.
WAYS = {
    "local": (None, ["launcher=local"]),
    "multiprocess": (None, ["launcher=multiprocess", "launcher.workers=2"]),
    "mpiexec": (3, ["launcher=mpi"]),
    "spawned": (None, ["launcher=mpi", "launcher.workers=2"]),
}


def faulty(fault, *more):
    return [*POINT, f"env.kwargs.fault={fault}", "run_dir=run", *more]


def assert_it_continues(fault):
    """Once the fault is gone, to the result of a run that never met it."""
    Path("break").unlink(missing_ok=True)
    train(*faulty(fault))
    assert outcome("run") == outcome(train(*faulty(fault, "run_dir=calm")).dir)


def hanging_pids():
    return [int(path.suffix[1:]) for path in Path().glob("hanging.*")]


def slow(*values):
    """A case whose every part has a quick test too."""
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture
def failing(cli):
    """Runs a command that must fail, in this process unless it needs MPI, and gives its output."""

    def run(way, *settings):
        ranks, launcher = WAYS[way]
        if "launcher=mpi" in launcher:
            return command(*settings, *launcher, ranks=ranks, status=1)
        return cli(*launcher, *settings, status=1)

    return run


@pytest.mark.parametrize("way", ["local", "mpiexec", slow("multiprocess"), slow("spawned")])
def test_an_error_in_the_environment_shows_its_traceback_and_seed(way, failing):
    Path("break").touch()
    output = failing(way, *faulty("raise"))
    for part in ("mine.py", "ZeroDivisionError: the simulator broke", "episode with seed"):
        assert part in output
    assert RunFolder("run").record()["status"] == "failed"
    assert_it_continues("raise")


def test_a_dead_worker_is_replaced_and_the_result_unchanged():
    Path("break").touch()
    run = train(*faulty("exit_once", "launcher=multiprocess"))
    assert "retried" in RunFolder(run.dir).record()["warnings"][0]
    assert_it_continues("exit_once")


@pytest.mark.parametrize(
    ("fault", "way", "more", "message"),
    [
        ("exit", "multiprocess", ["launcher.retries=1"], "after 2 tries: a worker process died"),
        ("hang", "multiprocess", ["launcher.retries=0", "launcher.task_timeout=3"], "task_timeout"),
        ("hang", "mpiexec", ["launcher.task_timeout=3"], "task_timeout"),
    ],
)
def test_retries_are_bounded_and_leave_a_checkpoint(fault, way, more, message, failing):
    Path("break").touch()
    output = failing(way, *faulty(fault, *more))
    assert message in output
    assert "episode seeds" in output
    assert checkpoint.files(Path("run/checkpoint"))
    wait_for(lambda: all(map(gone, hanging_pids())))
    assert_it_continues(fault)


@pytest.mark.parametrize("way", ["mpiexec", slow("spawned")])
def test_a_dead_rank_ends_the_job(way):
    ranks, launcher = WAYS[way]
    Path("break").touch()
    command(*faulty("exit", *launcher), ranks=ranks, status=None)
    assert_it_continues("exit")


@pytest.mark.parametrize(
    ("way", "name", "status"),
    [
        slow("local", "SIGINT", 130),
        ("local", "SIGUSR2", 143),
        slow("multiprocess", "SIGINT", 130),
        ("multiprocess", "SIGUSR1", 143),
        ("mpiexec", "SIGTERM", 143),
        ("spawned", "SIGINT", 130),
    ],
)
def test_a_signal_saves_and_exits_even_in_the_middle_of_a_task(way, name, status):
    ranks, launcher = WAYS[way]
    Path("break").touch()
    with started(*faulty("hang", *launcher), ranks=ranks) as process:
        wait_for(hanging_pids, process)
        if way == "multiprocess":  # its workers are outside the group, where only Slurm finds them
            for pid in hanging_pids():
                os.kill(pid, getattr(signal, name))
        os.killpg(process.pid, getattr(signal, name))
        assert "Traceback" not in finish(process, status)
    assert RunFolder("run").record()["status"] == "interrupted"
    wait_for(lambda: all(map(gone, hanging_pids())))
    assert_it_continues("hang")


@pytest.mark.parametrize("way", ["multiprocess", slow("mpiexec"), "spawned"])
def test_no_worker_outlives_a_killed_parent(way):
    ranks, launcher = WAYS[way]
    Path("break").touch()
    with started(*faulty("hang", *launcher), ranks=ranks) as process:
        wait_for(hanging_pids, process)
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.kill()
        wait_for(lambda: all(map(gone, family + hanging_pids())))


@pytest.mark.parametrize(("name", "saving"), [("SIGTERM", 3600), ("SIGKILL", 0)])
def test_tasks_done_in_a_slow_generation_are_kept(name, saving):
    log, settings = (
        Path("episodes.log"),
        faulty("slow", "env.lanes_per_task=1", "budget.iterations=1"),
    )
    Path("be_slow").touch()
    with started(*settings, "launcher=local", f"checkpoint.every_seconds={saving}") as process:
        wait_for(lambda: log.exists() and log.read_text().count("\n") >= 5, process)
        process.send_signal(getattr(signal, name))
        finish(process, status=None)
    Path("be_slow").unlink()
    train(*settings)
    assert log.read_text().count("\n") <= 12 + 1  # at most the episode in hand is played twice


def test_spawned_ranks_need_no_active_environment_and_give_the_same_bits():
    path = os.pathsep.join(
        p for p in os.environ["PATH"].split(os.pathsep) if p != str(Path(sys.executable).parent)
    )
    command(*POINT, *WAYS["spawned"][1], "run_dir=run", env=os.environ | {"PATH": path})
    assert outcome("run") == outcome(train(*POINT).dir)


def test_mpiexec_runs_one_multirun_on_its_ranks_even_without_launcher_mpi():
    output = command("-m", *POINT, "seed=0,1", "algo.population=3", "env.lanes_per_task=9", ranks=4)
    assert output.count("3 mpi worker(s)") == 2
    assert "2 finished" in output
    first = sorted(Path("outputs").glob("*/*/*"))[0]
    assert command("resume", first, "budget.iterations=5", ranks=2).count("Test return") == 1


def test_mpiexec_refuses_another_launcher():
    output = command(*POINT, "launcher=local", ranks=2, status=2)
    assert output.count("Use launcher=mpi") == 1
    assert not Path("outputs").exists()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_one_allowed_core_means_one_worker(cli):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert "1 multiprocess worker" in cli(*POINT)
    finally:
        os.sched_setaffinity(0, cores)
