"""The `env` group of format 1."""

from rlbench import registry
from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    env = config["env"]
    add_keys(env, native=None, descriptors=None)
    add_keys(env["shaping"], curriculum_steps=None)
    if env["backend"] == "envpool" and not registry.task(env["id"]).envpool:
        env["backend"] = "native"  # The landers and walkers trained there.
    if registry.task(env["id"]) == registry.ATARI and env["backend"] == "gymnasium":
        env["id"] = f"ale_py:{env['id']}"  # The short id meant the bare emulator.
    if env["entry_point"] == "rlbench.envs.doom:take_cover":
        env.update(id="rlbench/DoomTakeCover", entry_point=None)
