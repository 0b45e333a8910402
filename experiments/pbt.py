"""PBT against the same population without it, from learning rates spread over four decades.

python -m experiments.pbt [SEED ...]
"""

import sys

import rlbench
from experiments import tables

TASK = (
    *("algo=ddpg", "env=pendulum", "pbt=truncation", "pbt.members=5", "pbt.iterations=4"),
    *("pbt.episodes=100", "budget.iterations=10", "eval.every=1"),
)


def main(seeds: list[str]) -> None:
    for seed in seeds or ["0", "1", "2"]:
        pbt, control = (rlbench.train(*TASK, f"pbt.share={s}", f"seed={seed}") for s in (0.2, 0))
        steps = pbt.metrics[-1]["steps"]
        assert steps == control.metrics[-1]["steps"]
        scores = {"pbt": pbt.result["return_mean"], "control": control.result["return_mean"]}
        tables.store("pbt", {"seed": seed, **scores, "steps": steps}, "seed")


if __name__ == "__main__":
    main(sys.argv[1:])
