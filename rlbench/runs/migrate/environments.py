"""The `env` group of format 1."""

from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    add_keys(config["env"], native=None, descriptors=None)
    add_keys(config["env"]["shaping"], curriculum_steps=None)
