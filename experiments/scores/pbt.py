"""PBT against its control: the same members, steps and starting ranges, with no copying.

python -m experiments.scores.pbt
"""

import rlbench
from experiments import tables

POPULATION = (
    *("algo=ppo", "env=lander", "budget.steps=1_600_000", "eval.every=1"),
    *("algo.actors=1", "algo.lanes=16", "algo.steps=4096"),
    *("pbt=truncation", "pbt.members=16", "pbt.iterations=1"),
    "pbt.tune.learning_rate={low:1e-5,high:1e-3}",
    "pbt.tune.gae_lambda={low:0.9,high:1.0,step:additive}",
    "pbt.tune.clip={low:0.1,high:0.5}",
)
SHARES = {"pbt": 0.25, "control": 0}  # of the members, that may copy in a round
SEEDS = 3


def compare(seed: int) -> None:
    """Train both populations, and store their tests."""
    row = {"seed": seed}
    for name, share in SHARES.items():
        run = rlbench.train(*POPULATION, f"pbt.share={share}", f"seed={seed}")
        row[name] = run.result["return_mean"]
    tables.store("pbt", row, "seed")


if __name__ == "__main__":
    for number in range(SEEDS):
        compare(number)
