"""What earlier releases stored, turned into today's form as it is read.

Nothing outside this package knows that there was another format. Releases 0.1 and 0.2 wrote format
1. A migrated run keeps its weights, optimiser state, replay, statistics and sizes, and its policy
acts as it did. Each family's changes are in a module of their own.
"""

import copy
from collections.abc import Callable

from rlbench.algos.algorithm import Setup
from rlbench.policies.policy import PolicyData
from rlbench.runs.migrate import (
    drivers,
    environments,
    evolution,
    off_policy,
    on_policy,
    policies,
    population,
    precision,
    records,
)
from rlbench.runs.migrate.tree import Tree, add_keys


def record(stored: Tree, read_config: Callable[[], Tree]) -> Tree:
    """Return the content of a `run.json` with today's keys. Its `format` stays as it is stored."""
    return stored if stored["format"] > 1 else records.upgrade(stored, read_config())


def config(stored: Tree, version: int) -> Tree:
    """Return a run's config with today's keys.

    A config that has them already is left alone, since a kill can fall between the rewriting of a
    run's config and of its record.
    """
    if version > 1:
        return stored
    new = copy.deepcopy(stored)
    add_keys(new["eval"], reference_episodes=0, actions="greedy", max_steps=10_000, tasks=[])
    for part in (environments, policies, drivers, evolution, off_policy, on_policy, population):
        part.upgrade_config(new)
    return new


def policy(stored: PolicyData, version: int) -> PolicyData:
    """Return a policy that acts today as the stored one did."""
    return stored if version > 1 else policies.upgrade(stored)


def checkpoint(state: Tree, setup: Setup, config: Tree) -> Tree:
    """Return a checkpoint as today's code restores it. `config` is the run's, with today's keys."""
    if state.get("format", 1) > 1:
        return state
    tally = {"finalists": [], "untrained": False} | state["tally"]
    tally["finalists"] = [_validated(each) for each in tally["finalists"]]
    tally["best"] = tally["best"] and _validated(tally["best"])

    algorithm = state["algorithm"]
    if config["pbt"]["name"] == "none":
        algorithm = _algorithm(algorithm, setup, config)
    else:
        members = [own and _algorithm(own, setup, config) for own in algorithm["states"]]
        algorithm = algorithm | {
            "values": population.tuned_values(algorithm["values"], config),
            "states": members,
            "best": _policy_pair(algorithm["best"]),
        }
    # The results of tasks are known by a digest of their calls, which differ today.
    return {"tally": tally, "algorithm": algorithm, "tasks": {}}


def _validated(found: Tree) -> Tree:
    return found | {"policy": _policy_pair(found["policy"])}


def _policy_pair(pair: tuple[Tree, Tree]) -> tuple[Tree, Tree]:
    """Migrate a policy as a checkpoint holds it. It is empty if nothing has been trained yet."""
    if not pair[0]:
        return pair
    new = policies.upgrade(PolicyData(*pair))
    return new.spec, new.arrays


def _algorithm(state: Tree, setup: Setup, config: Tree) -> Tree:
    """Each part changes only the states of its own families."""
    state = copy.deepcopy(state)  # Members of a population may hold the same one.
    for part in (drivers, evolution, off_policy, on_policy, precision):
        state = part.upgrade_state(state, setup, config)
    return state
