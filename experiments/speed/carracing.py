"""CarRacing: our simulator, and whole generations, against EnvPool's bare step rate."""

from experiments.speed import harness  # isort: skip

import envpool
import numpy as np

from experiments.scores.targets import CAR_WORKLOAD
from rlbench.envs.native.carracing.env import CarRacing

LANES, STEPS = 16, 300


def actions(rng: np.random.Generator) -> np.ndarray:
    """Gentle enough that the car stays near the road, which costs most to draw."""
    return rng.uniform((-0.1, 0, 0), (0.1, 0.1, 0), (LANES, 3)).astype(np.float32)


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
    generation = harness.iterations("algo=cma", "env=carracing", *CAR_WORKLOAD)
    for _ in range(5):  # past pretraining, and until the cars drive
        generation()
    harness.compare("CarRacing, whole CMA-ES generations / EnvPool's bare steps", generation, peer)


if __name__ == "__main__":
    main()
