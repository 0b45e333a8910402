"""Evolution and PPO on a user's `VectorEnv`, against its bare steps and its single environment.

python -m experiments.speed.vector_env [module:Single module:Vector]

The algorithms have their default settings. The task is that of bakery.py, unless you name another.
"""

from experiments.speed import harness  # isort: skip

import pkgutil
import sys

BAKERY = ("rlbench.envs.bakery:Bakery", "rlbench.envs.bakery:Bakeries")
BARE_LANES = 256
BARE_STEPS = 100  # at a time


def bare_steps(vector: str) -> harness.Work:
    """Return work that steps a vector environment with random actions, which are drawn before."""
    env = pkgutil.resolve_name(vector)(num_envs=BARE_LANES)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(BARE_STEPS)]

    def work() -> float:
        for action in actions:
            env.step(action)
        return BARE_LANES * BARE_STEPS

    return work


def main(single: str, vector: str) -> None:
    """Store the rates of each algorithm on the vector environment, beside both of the others."""
    harness.one_core()
    single_name = single.rpartition(":")[2]
    vector_name = vector.rpartition(":")[2]
    for algo, title in (("openes", "OpenAI-ES"), ("ppo", "PPO")):
        on_vector, on_single, bare = harness.rates(
            harness.iterations(f"algo={algo}", "env=gym", f"env.entry_point={vector}"),
            harness.iterations(f"algo={algo}", "env=gym", f"env.entry_point={single}"),
            bare_steps(vector),
        )
        name = f"{title} on the VectorEnv `{vector_name}`"
        harness.record(f"{name} / its bare steps, {BARE_LANES} lanes", on_vector, bare, "steps/s")
        harness.record(f"{name} / on the single `{single_name}`", on_vector, on_single, "steps/s")


if __name__ == "__main__":
    main(*(sys.argv[1:] or BAKERY))
