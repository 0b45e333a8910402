"""The drivers of format 1, around the learners' own states."""

from typing import Any

from rlbench.algos.algorithm import Setup
from rlbench.runs.migrate.off_policy import FAMILIES as REPLAY_FAMILIES
from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    if config["algo"]["family"] in ("comm", *REPLAY_FAMILIES):
        add_keys(config["algo"], steps=64, lanes=2)  # Its `episodes` stay, and go before these.


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    algo = config["algo"]
    if algo["family"] == "comm":
        state = _team_driver(state)
    if algo["family"] in REPLAY_FAMILIES:
        state = _hogwild(state) if algo["topology"] == "hogwild" else _actor_learner(state)
    if algo["family"] in ("comm", *REPLAY_FAMILIES):
        for trainer in filter(None, state.get("workers") or [state["trainer"]]):
            trainer["links"] = {}  # Its replay holds whole episodes.
        for player in filter(None, state.get("workers") or [state]):
            player["lanes"] = {}
    if algo["family"] in ("ppo", "commppo"):
        state["actors"] = _no_open_episodes(state.pop("steps", 0))
    if algo["family"] == "custom":
        return {"torch": None, "actors": _no_open_episodes(0)} | state
    return state


def _no_open_episodes(steps: int) -> Tree:
    return {"steps": steps, "parked": {}, "histories": {}}


# In release 0.1, DDPG and the teams each had a driver of their own.


def _actor_learner(state: Tree) -> Tree:
    if "memory" in state:
        return state | {"trainer": _ddpg_trainer(state["trainer"], state)}
    return state


def _hogwild(state: Tree) -> Tree:
    if "memory" not in state:
        return state
    workers = [trainer and _ddpg_trainer(trainer, state) for trainer in state["workers"]]
    weights = state["memory"][: len(state["memory"]) // 3]  # Adam's two moments follow them.
    return state | {"learner": _ddpg_learner(state, weights), "workers": workers}


def _ddpg_learner(state: Tree, targets: Any) -> Tree:
    return {"vector": state["memory"], "targets": targets, "statistics": state["scales"]}


def _ddpg_trainer(trainer: Tree, state: Tree) -> Tree:
    learner = _ddpg_learner(state, trainer["targets"])
    return trainer | {"learner": learner, "updates_due": trainer["owed"], "newest": 0}


def _team_driver(state: Tree) -> Tree:
    if "counts" not in state:
        return state
    iteration, steps, updates, due, newest = state["counts"]
    networks = {name: state[name] for name in ("online", "target", "optimiser")}
    trainer = {
        "learner": networks | {"steps": steps},
        "updates": updates,
        "replay": state["replay"],
        "updates_due": due,
        "newest": newest,
        "metrics": {},
    }
    collected = state["metrics"]  # It is there if the save came after this iteration's episodes.
    rounds = iteration + (collected is not None)
    return {"trainer": trainer, "rounds": rounds, "in_flight": [], "collected": collected}
