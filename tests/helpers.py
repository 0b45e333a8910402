import contextlib
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from rlbench.config.compose import compose
from rlbench.launchers.factory import open_launcher
from rlbench.loggers.progress import Progress
from rlbench.runs.folder import RunFolder
from rlbench.runs.run import execute

ROOT = Path(__file__).parents[1]
RLBENCH = [sys.executable, "-m", "rlbench"]
BRIEF = ["eval.episodes=4", "eval.validation_episodes=4", "eval.every=2"]
POINT = ["env=gym", "env.id=mine:Point-v0", "model=linear", "algo.population=6", *BRIEF]
POINT += ["algo.episodes=2", "env.lanes_per_task=4", "budget.iterations=4"]


def train(*overrides):
    """In this process, by default on the local launcher."""
    return execute(compose(["launcher=local", *overrides]), Progress(quiet=True))


def train_until_killed(iteration, *overrides):
    """SIGKILL comes when the run's metrics have reached `iteration`, and its checkpoint has not.

    The run is in a fork of this process, which has imported all that it needs.
    """

    def append_then_die(folder, row, append=RunFolder.append_row):
        append(folder, row)
        if row["iteration"] == iteration:
            os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        RunFolder.append_row = append_then_die
        train(*overrides, "checkpoint.every_seconds=0")

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join(400)  # which only guards against a hang
    exit_code = process.exitcode
    process.kill()
    assert exit_code == -signal.SIGKILL


def build(*overrides):
    """An algorithm by itself."""
    job = compose(["launcher=local", *overrides])
    return job.build(open_launcher(job.settings.launcher, job.launch_folder))


def built_wheel(folder):
    """The path of a new wheel of this checkout."""
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return wheel


def example_files(*pages):
    """The files that some pages of docs/ show, by the name in each one's first line."""
    text = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    blocks = re.findall(r"```(?:python|yaml)\n(# (\S+)\n.*?)```", text, re.DOTALL)
    return {name: content for content, name in blocks}


def write_example_files(*pages):
    for name, content in example_files(*pages).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def slow(*values):
    """A case of a parametrised test that only `make test-slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def env_of(*overrides):
    return compose(overrides).settings.env


def started(*arguments, ranks=None, prefix=(), **options):
    """The command line, in a process of its own."""
    prefix = ["mpiexec", "-n", str(ranks)] if ranks else prefix
    return running([*prefix, *RLBENCH, *map(str, arguments)], **options)


@contextlib.contextmanager
def running(words, **options):
    """A program in a session of its own, since a dying MPI job can take its group along."""
    process = subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


def finish(process, status=0):
    """The output. The time-out only guards against a hang."""
    output = process.communicate(timeout=400)[0]
    assert process.returncode == status or (status is None and process.returncode), output
    return output


def terminate_all(process):
    """As Slurm does: SIGTERM to every process of the job."""
    for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.terminate()


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def command(*arguments, status=0, **options):
    with started(*arguments, **options) as process:
        return finish(process, status)


def wait_for(condition, process=None, seconds_between=0.005):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.stdout.read()
        time.sleep(seconds_between)


def outcome(path):
    """All of a run that must not depend on how it was carried out."""
    folder = RunFolder(path)
    rows = [{k: v for k, v in row.items() if not k.startswith("time/")} for row in folder.metrics()]
    return rows, folder.record()["result"], folder.policy_file.read_bytes()
