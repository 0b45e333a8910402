"""The runs of evolution in format 1."""

from rlbench.algos.algorithm import Setup
from rlbench.runs.migrate.tree import Tree, add_keys

FAMILIES = ("cma", "openes", "ars", "pgpe", "ga", "random", "mapelites", "es", "neat")


def upgrade_config(config: Tree) -> None:
    algo = config["algo"]
    if algo["family"] in FAMILIES:
        add_keys(algo, hard_episodes=0, fixed_seeds=False)
    if algo["family"] == "cma":
        add_keys(algo, sigma_decay=None, sigma_floor=0.01)
    if algo["family"] == "neat":
        add_keys(algo, share_splits=False)


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    return state
