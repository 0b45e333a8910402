"""PPO and the teams of format 1. `drivers` has passed over their states."""

from rlbench.algos.algorithm import Setup
from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    algo = config["algo"]
    if algo["family"] == "comm":
        add_keys(algo, dru_growth=1.0, dru_growth_steps=1_000_000)
    if algo["family"] == "commppo":
        add_keys(algo, barrier_weight=0.0, embedding_std=None)


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    return state
