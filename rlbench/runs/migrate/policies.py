"""The policies and the `model` group of format 1."""

from rlbench.policies.policy import PolicyData
from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    if config["model"]["name"] in ("world_model", "world_model_full"):
        add_keys(
            config["model"],
            action_repeat=1,
            reward_weight=0.0,
            slow_weight=0.0,
            initial_biases=None,
            output_directions=None,
            ignore_still_pixels=False,
            weigh_pixels_alike=False,
            dream=False,
            temperature=1.0,
            dream_generations=40,
            dream_length=None,
            exploration_smoothing=0.95,
            whiten_search=False,
        )


def upgrade(stored: PolicyData) -> PolicyData:
    spec = dict(stored.spec)
    if spec["kind"] == "world_model":
        add_keys(spec, action_repeat=1)
    return PolicyData(spec, stored.arrays)
