"""Whole commands, timed from outside: `python -m experiments.speed.commands [quick ...]`."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from experiments import tables
from experiments.speed.harness import iterations
from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder

UNREPORTED = shutil.ignore_patterns("checkpoint", "*.png")


def run(*arguments: str) -> tuple[float, int]:
    """Return the seconds that a command takes, and the peak of its processes' summed memory."""
    start = time.monotonic()
    peak = 0
    process = psutil.Popen([sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL)
    while True:
        with contextlib.suppress(psutil.TimeoutExpired):
            assert process.wait(0.5) == 0
            return time.monotonic() - start, peak
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))


def store(what: str, measured: str, limit: str) -> None:
    tables.store("costs", {"what": what, "measured": measured, "limit": limit}, "what")


def carracing(scratch: str) -> None:
    _, peak = run("experiments.scores.presets", "algo=cma", "env=carracing", "fresh=true")
    store("Peak memory of `algo=cma env=carracing`, all processes", f"{peak / 1e9:.1f} GB", "4 GB")


def cartpole(scratch: str) -> None:
    for algo in ("cma", "openes", "neat"):
        settings = ("rlbench", f"algo={algo}", "env=cartpole", f"output_dir={scratch}")
        run(*settings, "seed=1", "budget.iterations=1")  # caches the kernels
        store(f"The whole command `algo={algo} env=cartpole`", f"{run(*settings)[0]:.1f} s", "10 s")


def quick(scratch: str) -> None:
    seconds, _ = run("rlbench", "experiment=quick", "output_dir=outputs/quick", "fresh=true")
    store("`experiment=quick`", f"{seconds:.0f} s", "180 s")


def report(scratch: str) -> None:
    """Report on copies of a run, as 10 environments x 10 algorithms x 10 seeds, one damaged."""
    run("rlbench", "algo=openes", "env=pendulum", f"run_dir={scratch}/source")
    for index in range(1000):
        folder = RunFolder(f"{scratch}/runs/{index}")
        shutil.copytree(f"{scratch}/source", folder.path, ignore=UNREPORTED)
        config = folder.config()
        config["env"]["name"] = f"env{index // 100}"
        config["algo"]["name"] = f"algo{index // 10 % 10}"
        record = folder.record()
        record["result"]["return_mean"] += index * 7 % 23
        folder.write_config(config | {"seed": index % 10})
        folder.write_record(record | {"hash": str(index // 10)})
    folder.record_file.write_text("{")
    seconds, _ = run("rlbench", "report", f"{scratch}/runs")
    assert "runs/999/run.json" in Path(scratch, "runs/report/index.html").read_text()
    store("A report over 1,000 runs of 400 iterations", f"{seconds:.0f} s", "60 s")


def replay(scratch: str) -> None:
    """One checkpoint of D4PG on Pendulum, its replay filled up with copies of the first round."""
    learner = iterations("algo=d4pg", "env=pendulum")
    learner()
    buffer = learner.algorithm.trainer.replay
    while len(buffer) < 1_000_000:
        buffer.add(buffer.state()["arrays"])
    start = time.monotonic()
    checkpoint.save(Path(scratch), learner.algorithm.state())
    store("A checkpoint with a million transitions", f"{time.monotonic() - start:.2f} s", "3 s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (carracing, cartpole, quick, report, replay)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](folder)
