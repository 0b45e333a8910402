"""PBT against the same population without it, from learning rates spread over four decades.

python -m experiments.pbt [SEED ...]
"""

import sys

import rlbench
from experiments import tables

TASK = (
    *("algo=ddpg", "env=pendulum", "pbt=truncation", "pbt.members=5", "pbt.iterations=3"),
    *("budget.iterations=8", "eval.every=1"),
)


def main(seeds: list[str]) -> None:
    for seed in seeds or ["0", "1", "2"]:
        row = {"seed": seed}
        for name, more in {"pbt": [], "control": ["pbt.share=0"]}.items():
            run = rlbench.train(*TASK, *more, f"seed={seed}")
            row |= {name: run.result["return_mean"], f"{name}_steps": run.metrics[-1]["steps"]}
        tables.store("pbt", row, "seed")


if __name__ == "__main__":
    main(sys.argv[1:])
