"""PPO on Pong with the Nature network, against Stable-Baselines3: speed and peak memory.

Both sides step ale-py's vector environment under the v5 protocol, with the same rounds, epochs and
minibatches. On both, the actor and the critic share all layers but the last. Each side has its
own process.
"""

from experiments.speed import harness  # isort: skip

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

LANES = 8
STEPS = 64  # of each lane in a round
EPOCHS = 4
BATCH = 256
TIMED_ROUNDS = 4


class Cost(NamedTuple):
    """What one side's training costs."""

    rate: float  # steps per CPU-second
    memory: float  # GB, at its peak


def ours() -> harness.Work:
    """Return work that is one round of our PPO."""
    return harness.iterations(
        "algo=ppo",
        "env=ALE/Pong-v5",
        "model=cnn",
        "model.channels=[32,64,64]",
        "model.kernels=[8,4,3]",
        "model.strides=[4,2,1]",
        "model.hidden=[512]",
        "algo.actors=1",
        f"algo.lanes={LANES}",
        f"algo.steps={LANES * STEPS}",
        f"algo.epochs={EPOCHS}",
        f"algo.batch_size={BATCH}",
    )


def peer() -> harness.Work:
    """Return work that is one round of Stable-Baselines3's PPO, whose `CnnPolicy` is Nature's."""
    import stable_baselines3 as sb3

    from experiments.speed import sb3_peer
    from rlbench.envs.suites.atari import PROTOCOL, Games

    games = Games("pong", LANES, render_mode=None, **PROTOCOL)
    model = sb3.PPO(
        "CnnPolicy",
        sb3_peer.Lanes(games, seeds=np.arange(LANES)),
        n_steps=STEPS,
        n_epochs=EPOCHS,
        batch_size=BATCH,
        seed=0,
    )
    return sb3_peer.training(model, LANES * STEPS)


def cost_here(side: Callable[[], harness.Work]) -> Cost:
    """Build a side in this process, and return its cost after a round of warm-up."""
    work = side()
    work()
    rate = harness.rate(lambda: sum(work() for _ in range(TIMED_ROUNDS)), seconds=0)
    peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(rate, peak_kib * 1024 / 1e9)


def cost_of(side: Callable[[], harness.Work]) -> Cost:
    """Return a side's cost in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(cost_here, side).result()


def main() -> None:
    harness.one_core()
    own = cost_of(ours)
    theirs = cost_of(peer)
    name = "PPO on Pong, Nature network / Stable-Baselines3"
    harness.record(name, own.rate, theirs.rate, "steps/s")
    harness.record(f"{name}: peak memory", own.memory, theirs.memory, "GB")


if __name__ == "__main__":
    main()
