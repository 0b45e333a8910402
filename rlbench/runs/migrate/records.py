"""The `run.json` of format 1."""

import json

from rlbench.runs.migrate.tree import Tree

OUTSIDE_FAILURES = ("Gave up after", "[Errno ", "MemoryError", "The checkpoint was written with")


def upgrade(record: Tree, config: Tree) -> Tree:
    """Add why a run failed, and which of its code is its environment's."""
    outside_cause = (record["error"] or "").startswith(OUTSIDE_FAILURES)
    return {"outside_cause": outside_cause, "env_code": _env_code(record, config)} | record


def _env_code(record: Tree, config: Tree) -> Tree:
    code = {name: digest for name, digest in record["code"].items() if name != "rlbench"}
    env, model = config["env"], config["model"]
    others_name_code = '"_target_"' in json.dumps([config["algo"], model], default=str)
    others_name_files = model.get("init_from") or model.get("pretrained")
    if not (others_name_code or others_name_files or env.get("descriptors")):
        return code
    named = json.dumps(env | {"descriptors": None}, default=str)
    return {name: digest for name, digest in code.items() if name.partition(" ")[2] in named}
