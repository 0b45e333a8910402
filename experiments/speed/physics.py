"""The Box2D and MuJoCo tasks: whole OpenAI-ES generations against EnvPool's bare step rate."""

from experiments.speed import harness  # isort: skip

import itertools

import envpool
import numpy as np

from rlbench import registry

POOL_LANES = 32
# Generations to skip. Walking and landing take more passes than falling, so they are what counts.
TASKS = {
    "walker": ("BipedalWalker-v3", 230),
    "walker_hardcore": ("BipedalWalkerHardcore-v3", 30),
    "lander": ("LunarLanderContinuous-v3", 60),
    "swimmer": ("Swimmer-v5", 20),
    "halfcheetah": ("HalfCheetah-v5", 100),
    "hopper": ("Hopper-v5", 100),
    "walker2d": ("Walker2d-v5", 120),
    "ant": ("Ant-v5", 80),
}

# The lander has no preset, and the general setting's generations grow as they go.
LANDER_GENERATION = ("algo.episodes=8", "env.shaping.max_steps=400", *harness.STEADY)


def compare(name: str, work: str, ours: harness.Work, peer: harness.Work) -> None:
    """Store the median steps per CPU-second of five turns each."""
    rate, pools = harness.rates(ours, peer)
    row = {"env": name, "work": work, "ours": rate, "envpool": pools}
    harness.store("physics_speed", row, "env", "work")


def measure(name: str, env_id: str, skipped: int) -> None:
    rng, native = np.random.default_rng(0), registry.simulator(env_id)()
    pool = envpool.make_gymnasium(env_id, num_envs=POOL_LANES, num_threads=1)
    pool.reset()
    actions = rng.uniform(-1, 1, (1000, native.lanes_per_task, *pool.action_space.shape))
    actions, turns = actions.astype(np.float32), itertools.count()

    def peer() -> float:
        pool.step(actions[next(turns) % len(actions), :POOL_LANES])
        return POOL_LANES

    def ours() -> float:
        """Random actions too, and new episodes once half of the lanes have ended."""
        lanes, steps = np.arange(native.lanes_per_task), 0
        native.reset(rng.integers(2**30) + lanes % 4)
        while 2 * len(lanes) > native.lanes_per_task and native.steps < len(actions):
            steps += len(lanes)
            lanes = lanes[~native.step(actions[native.steps, : len(lanes)], lanes).terminated]
        return steps

    compare(name, "bare steps", ours, peer)
    size = LANDER_GENERATION if "lander" in name else ()
    generation = harness.iterations("algo=openes", f"env={name}", "seed=1000", *size)
    for _ in range(skipped):
        generation()
    compare(name, "whole OpenAI-ES generations", generation, peer)


if __name__ == "__main__":
    harness.one_core()
    for task, arguments in TASKS.items():
        measure(task, *arguments)
