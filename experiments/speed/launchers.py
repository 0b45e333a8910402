"""Generations on one worker, two workers and MPI, with their serial share and traffic."""

import contextlib
import statistics
import sys
import time

from experiments.speed import harness  # isort: skip

from experiments import tables
from rlbench.config.compose import compose
from rlbench.launchers.factory import open_launcher

LAUNCHERS = {
    "one": ("launcher.workers=1",),
    "two": ("launcher.workers=2",),
    "mpi": ("launcher=mpi", "launcher.workers=2"),
}
# Generations: the first ones are untypically short, and the world model is fitted again among them.
WARM_UP = {"carracing": 30, "walker": 70}
SETTINGS = {  # the walker stands for a slow simulator, so it runs on EnvPool
    "carracing": (),
    "walker": ("env.backend=envpool", "env.lanes_per_task=8", "algo.population=32", "model=linear"),
}
TURNS = 10


def measure(env: str) -> None:
    """Every launcher plays the same generations, in turns."""
    with contextlib.ExitStack() as stack:
        searches = {}
        for name, overrides in LAUNCHERS.items():
            job = compose(["algo=cma", f"env={env}", *SETTINGS[env], *overrides])
            settings = job.settings
            launcher = stack.enter_context(
                contextlib.closing(open_launcher(settings.launcher, job.launch_folder))
            )
            searches[name] = (job.build(launcher), launcher)
        leader, _ = searches["two"]
        for _ in range(WARM_UP[env]):
            leader.step()
        state = leader.state()

        figures: dict[str, list] = {name: [] for name in LAUNCHERS}
        for turn in range(1 + TURNS):  # the first loads the workers
            for name, (search, launcher) in searches.items():
                if not turn:
                    search.restore(state)
                before = (
                    time.monotonic(),
                    time.thread_time(),
                    launcher.bytes_sent,
                    launcher.tasks_done,
                )
                steps = search.step()["steps"]
                after = (
                    time.monotonic(),
                    time.thread_time(),
                    launcher.bytes_sent,
                    launcher.tasks_done,
                )
                figures[name].append([steps, *(b - a for a, b in zip(before, after, strict=True))])

    means = {
        name: list(map(statistics.mean, zip(*rows[1:], strict=True)))
        for name, rows in figures.items()
    }
    speed = {name: steps / seconds for name, (steps, seconds, *_) in means.items()}
    harness.record(f"{env}: two workers / one", speed["two"], speed["one"], "steps/s")
    harness.record(f"{env}: MPI / multiprocess, two workers", speed["mpi"], speed["two"], "steps/s")
    _, seconds, serial, sent, tasks = means["one"]
    row = {"env": env, "seconds": seconds, "serial_share": serial / seconds}
    tables.store("scaling", row | {"bytes_sent": round(sent), "tasks": round(tasks)}, "env")


if __name__ == "__main__":
    for name in sys.argv[1:] or WARM_UP:
        measure(name)
