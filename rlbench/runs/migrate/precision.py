"""Format 1 rounded the observations in a replay to float32, whatever their type."""

from rlbench.algos.algorithm import Setup
from rlbench.envs import spaces
from rlbench.runs.migrate.off_policy import FAMILIES as REPLAY_FAMILIES
from rlbench.runs.migrate.tree import Tree

OBSERVATIONS = {"inputs", "next_inputs", "features"}  # The last is the column of a team.


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    """Widen the stored columns, since a replay gives new entries the type of its first ones."""
    if config["algo"]["family"] not in ("comm", *REPLAY_FAMILIES):
        return state
    precision = spaces.precision(setup.info.observation_space)
    for trainer in filter(None, state.get("workers") or [state["trainer"]]):
        columns = trainer["replay"]["arrays"]
        for name in columns.keys() & OBSERVATIONS:
            columns[name] = columns[name].astype(precision, copy=False)
    return state
