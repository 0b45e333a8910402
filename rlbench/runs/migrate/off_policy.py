"""The single agents of format 1 that learn from replay. `drivers` has passed over their states."""

from rlbench.algos.algorithm import Setup
from rlbench.runs.migrate.tree import Tree, add_keys

FAMILIES = ("ddpg", "td3", "sac", "dqn")


def upgrade_config(config: Tree) -> None:
    algo = config["algo"]
    if algo["family"] in FAMILIES:
        add_keys(algo, her_keep_idle=1.0, hold_updates=0)
        algo.pop("pixels_as_bytes", None)
    if algo["family"] in ("ddpg", "td3"):
        add_keys(algo, action_l2=0.0, saturation_cost=0.0)


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    return state
