"""CarRacing: our simulator against EnvPool's, and whole generations against the last release's."""

from experiments.speed import harness  # isort: skip

import os
import statistics
import subprocess
import sys
from pathlib import Path

import envpool
import numpy as np

from experiments.scores.targets import CAR_WORKLOAD
from experiments.speed import release
from rlbench.envs.native.carracing.env import CarRacing

LANES, STEPS = 16, 300
GENERATION = ("algo=cma", "env=carracing", *CAR_WORKLOAD)
WARM_UP = 5  # generations: past pretraining, and until the cars drive
# For each line that it reads, this plays a generation and prints its steps per CPU-second.
PLAYER = f"""
import sys, time
from experiments.speed import harness
generation = harness.iterations(*{GENERATION})
for _ in sys.stdin:
    start = time.process_time()
    print(generation() / (time.process_time() - start), flush=True)
"""


def actions(rng: np.random.Generator) -> np.ndarray:
    """Gentle enough that the car stays near the road, which costs most to draw."""
    return rng.uniform((-0.1, 0, 0), (0.1, 0.1, 0), (LANES, 3)).astype(np.float32)


def against_the_release(generation: harness.Work, code: Path) -> None:
    """Let a process with the release's code take turns with a generation that is warmed up."""
    with subprocess.Popen(
        [sys.executable, "-c", PLAYER],
        cwd=code,
        env=os.environ | {"PYTHONPATH": str(code)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as player:

        def its_rate() -> float:
            print(file=player.stdin, flush=True)
            return float(player.stdout.readline())

        for _ in range(WARM_UP):
            its_rate()
        turns = [(harness.rate(generation, seconds=0), its_rate()) for _ in range(5)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    harness.record("CarRacing, whole CMA-ES generations / version 0.2.0", ours, theirs, "steps/s")


def main() -> None:
    harness.one_core()
    rng, lanes, native = np.random.default_rng(0), np.arange(LANES), CarRacing()
    pool = envpool.make_gymnasium(
        "CarRacing-v3", num_envs=LANES, num_threads=1, max_episode_steps=STEPS
    )
    pool.reset()

    def ours() -> float:
        native.reset(rng.integers(2**30, size=LANES))
        for _ in range(STEPS):
            native.step(actions(rng), lanes)
        return LANES * STEPS

    def peer() -> float:
        pool.step(actions(rng))
        return LANES

    harness.compare("CarRacing with 96x96 RGB frames / EnvPool", ours, peer)
    generation = harness.iterations(*GENERATION)
    for _ in range(WARM_UP):
        generation()
    with release.unpacked() as code:
        against_the_release(generation, code)
    harness.compare("CarRacing, whole CMA-ES generations / EnvPool's bare steps", generation, peer)


if __name__ == "__main__":
    main()
