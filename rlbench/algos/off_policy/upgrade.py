"""Checkpoints of release 0.1, in which DDPG and the teams each had a driver of their own."""

from typing import Any

State = dict[str, Any]


def actor_learner(state: State) -> State:
    if "counts" in state:
        return _team(state)
    if "memory" in state:
        return state | {"trainer": _ddpg_trainer(state["trainer"], state)}
    return state


def hogwild(state: State) -> State:
    if "memory" not in state:
        return state
    workers = [trainer and _ddpg_trainer(trainer, state) for trainer in state["workers"]]
    return state | {"learner": _ddpg_learner(state, targets=None), "workers": workers}


def _ddpg_learner(state: State, targets: Any) -> State:
    return {"vector": state["memory"], "targets": targets, "statistics": state["scales"]}


def _ddpg_trainer(trainer: State, state: State) -> State:
    learner = _ddpg_learner(state, trainer["targets"])
    return trainer | {"learner": learner, "updates_due": trainer["owed"], "newest": 0}


def _team(state: State) -> State:
    iteration, steps, updates, due, newest = state["counts"]
    trainer = {
        "learner": {name: state[name] for name in ("online", "target", "optimiser")}
        | {"steps": steps},
        "updates": updates,
        "replay": state["replay"],
        "updates_due": due,
        "newest": newest,
        "metrics": {},
    }
    collected = state["metrics"]  # it is there if the save came after this iteration's episodes
    rounds = iteration + (collected is not None)
    return {"trainer": trainer, "rounds": rounds, "in_flight": [], "collected": collected}
