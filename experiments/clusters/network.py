"""Traffic between hosts, and what a delay costs: `python -m experiments.clusters.network`, as root.

It runs Open MPI on the three hosts of `make test-cluster`, whose environment it needs. Direct and
slow links take turns, so that a busy machine weighs on both alike.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from experiments import tables
from experiments.scores.targets import CAR_WORKLOAD
from rlbench.config.compose import compose
from rlbench.launchers import mpi
from rlbench.launchers.factory import open_launcher
from tests.cluster import hosts

BRIEF_FIT = ["model.frames=5000", "model.vision_updates=100", "model.memory_updates=20"]
CASES = {  # by label: the settings, and the iterations in a turn
    "algo=cma env=pendulum": (["algo=cma", "env=pendulum"], 20),
    "algo=ddpg env=pendulum": (["algo=ddpg", "env=pendulum"], 4),
    "algo=cma env=carracing": (["algo=cma", "env=carracing", *CAR_WORKLOAD, *BRIEF_FIT], 1),
}
TURNS = 5


def traffic() -> list[int]:
    """Bytes out of the root's host and into it, with every header."""
    counters = Path("/sys/class/net/eth0/statistics")
    return [int((counters / f"{way}_bytes").read_text()) for way in ("tx", "rx")]


def turn(way: str, step: Callable[[], float], repeats: int) -> list[float]:
    """Per call of `step`: its steps, seconds, and bytes each way."""
    for host in hosts.HOSTS:
        hosts.plug(host, way)
    step()  # for the bridges to learn the new way
    before = [time.monotonic(), *traffic()]
    steps = sum(step() for _ in range(repeats))
    spent = [now - then for then, now in zip(before, [time.monotonic(), *traffic()], strict=True)]
    return [amount / repeats for amount in (steps, *spent)]


def measure(settings: list[str], repeats: int) -> dict[str, float]:
    job = compose(settings)
    with contextlib.closing(open_launcher(job.settings.launcher, job.launch_folder)) as launcher:
        algorithm = job.build(launcher)

        def step() -> float:
            return algorithm.step()["steps"]

        turn("direct", step, repeats)  # loads the workers, and sends what they keep
        ways = ("direct", "slow")
        turns = [[turn(way, step, repeats) for way in ways] for _ in range(TURNS)]
        launcher.drop_tasks()
        trip = [turn(w, lambda: launcher.map(int, [("nothing", ())])[0], 20)[1] for w in ways]
    direct, slow = (
        list(map(statistics.mean, zip(*rows, strict=True))) for rows in zip(*turns, strict=True)
    )
    return {
        "seconds": direct[1],
        "bytes_out": round(direct[2]),
        "bytes_in": round(direct[3]),
        "steps_per_second": direct[0] / direct[1],
        "steps_per_second_delayed": slow[0] / slow[1],
        "empty_task_seconds": trip[0],
        "empty_task_seconds_delayed": trip[1],
    }


def on_the_root() -> int:
    for label, case in CASES.items():
        print(json.dumps({"settings": label} | measure(*case)), flush=True)
    return 0


if __name__ == "__main__":
    if hosts.SWITCH.exists():
        sys.exit(mpi.run_on_root(on_the_root))
    ranks = ["salloc", "--quiet", "--nodes=3", "--exclusive", "mpiexec", "-N", "1", "python"]
    command = [sys.executable, hosts.__file__, *ranks, "-m", "experiments.clusters.network"]
    for line in subprocess.check_output(command, text=True).splitlines():
        tables.store("network", json.loads(line), "settings")
