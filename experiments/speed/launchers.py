"""Generations on one worker, two workers and MPI."""

import contextlib
import sys
import time

from experiments.speed import harness  # isort: skip

from experiments.scores.targets import CAR_WORKLOAD
from rlbench.config.compose import compose
from rlbench.launchers.factory import open_launcher

LAUNCHERS = {
    "one": ("launcher.workers=1",),
    "two": ("launcher.workers=2",),
    "mpi": ("launcher=mpi", "launcher.workers=2"),
}
# Generations: the first ones are untypically short, and the world model is fitted again among them.
WARM_UP = {"carracing": 30, "walker": 70}
SETTINGS = {  # the walker stands for a slow simulator, so it runs on Gymnasium
    "carracing": CAR_WORKLOAD,
    "walker": (
        "env.backend=gymnasium",
        "env.lanes_per_task=8",
        "algo.population=32",
        "model=linear",
    ),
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
            searches[name] = job.build(launcher)
        for _ in range(WARM_UP[env]):
            searches["two"].step()
        state = searches["two"].state()
        for search in searches.values():
            search.restore(state)
            search.step()  # It loads the workers.

        steps, seconds = dict.fromkeys(searches, 0), dict.fromkeys(searches, 0.0)
        for _ in range(TURNS):
            for name, search in searches.items():
                start = time.monotonic()
                steps[name] += search.step()["steps"]
                seconds[name] += time.monotonic() - start

    speed = {name: steps[name] / seconds[name] for name in searches}
    harness.record(f"{env}: two workers / one", speed["two"], speed["one"], "steps/s")
    harness.record(f"{env}: MPI / multiprocess, two workers", speed["mpi"], speed["two"], "steps/s")


if __name__ == "__main__":
    for name in sys.argv[1:] or WARM_UP:
        measure(name)
