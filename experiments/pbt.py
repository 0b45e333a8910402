"""PBT against the same population without it, from learning rates spread over four decades.

python -m experiments.pbt [gathering pendulum]
"""

import sys

import rlbench
from experiments import tables

POPULATION = "pbt=truncation pbt.members=5 pbt.margin=0 pbt.resample=0 eval.every=1"
TASKS = {
    "gathering": "algo=commdqn pbt.iterations=6 algo.updates=40 algo.epsilon_steps=40_000"
    " budget.iterations=20",
    "pendulum": "algo=ddpg pbt.iterations=4 pbt.episodes=100 budget.iterations=10",
}


def compare(env: str, seed: int) -> None:
    settings = f"env={env} seed={seed} {TASKS[env]} {POPULATION}".split()
    pbt, control = (rlbench.train(*settings, f"pbt.share={share}") for share in (0.2, 0))
    steps = pbt.metrics[-1]["steps"]
    assert steps == control.metrics[-1]["steps"]
    scores = {"pbt": pbt.result["return_mean"], "control": control.result["return_mean"]}
    tables.store("pbt", {"env": env, "seed": seed, **scores, "steps": steps}, "env", "seed")


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        for number in range(3):
            compare(name, number)
