"""The user's own ask/tell strategy, named by `algo.strategy._target_`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import Strategy, asks_for_descriptors
from rlbench.errors import InputError
from rlbench.settings import Schema
from rlbench.usercode import arguments, lookup


@dataclass(frozen=True)
class UserClass(Schema):
    """An import path, and the keys for that class's constructor."""

    target: str
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class UserStrategySettings(StrategySettings):
    """The keys of conf/algo/es.yaml."""

    STRUCTURAL = ("population", "sigma")  # Its `restore` may well undo a change.
    built_to_check = True

    strategy: UserClass

    def idle_keys(self) -> dict[str, str]:
        factory = lookup.locate(self.strategy.target, "algo.strategy._target_")
        idle = {}
        for key in ("population", "sigma"):
            if key in self.strategy.kwargs:
                idle[f"algo.{key}"] = f"algo.strategy.{key} takes its place"
            elif not lookup.accepted(factory, {key: None}):
                idle[f"algo.{key}"] = f"the strategy's constructor has no argument '{key}'"
        if hasattr(factory, "tell") and not asks_for_descriptors(factory):
            idle["env.descriptors"] = "the strategy's tell has no argument 'descriptors'"
        return idle


def make_strategy(
    mean: np.ndarray, seed: int, population: int, sigma: float, strategy: UserClass
) -> Strategy:
    """Build the user's strategy, and refuse one that lacks a part of the protocol."""
    factory = lookup.locate(strategy.target, "algo.strategy._target_")
    offered = {"mean": mean, "size": len(mean), "seed": seed}
    offered |= {"population": population, "sigma": sigma}
    lookup.check_arguments(factory, strategy.kwargs, "algo.strategy", offered)
    given = arguments.decode(strategy.kwargs)
    made: Strategy = factory(**lookup.accepted(factory, offered) | given)
    for name in ("ask", "tell", "mean", "state", "restore"):
        if not hasattr(made, name):
            raise InputError(
                f"algo.strategy._target_: {strategy.target} has no '{name}'. "
                "A strategy has ask, tell, mean, state and restore."
            )
    return made
