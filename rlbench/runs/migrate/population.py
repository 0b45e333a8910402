"""The `pbt` group of format 1. The families' modules have passed over the config."""

from rlbench.runs.migrate.off_policy import FAMILIES as REPLAY_FAMILIES
from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    pbt = config["pbt"]
    if pbt["name"] == "none":
        return
    add_keys(pbt, margin=0.0, resample=0.0)
    for key in _untunable(config["algo"]):
        pbt["tune"].pop(key, None)


def _untunable(algo: Tree) -> list[str]:
    """Return the keys that format 1 could tune, and that a member does not heed today."""
    keys = []
    if algo["family"] in ("comm", *REPLAY_FAMILIES):
        keys.append("warmup_steps")
    if algo["family"] == "sac" and algo["learn_temperature"]:
        keys.append("temperature")
    if algo["family"] == "ddpg":
        keys.append("target_noise")
    return keys


def tuned_values(stored: list[Tree], config: Tree) -> list[Tree]:
    """Return each member's values of the keys that are still tuned."""
    tuned = config["pbt"]["tune"]
    return [{key: value for key, value in own.items() if key in tuned} for own in stored]
