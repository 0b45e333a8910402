"""The user's own ask/tell strategy, named by `algo.strategy._target_`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbench import usercode
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import Strategy
from rlbench.errors import InputError
from rlbench.settings import Schema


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


def make_strategy(
    mean: np.ndarray, seed: int, population: int, sigma: float, strategy: UserClass
) -> Strategy:
    factory = usercode.locate(strategy.target, "algo.strategy._target_")
    offered = {"mean": mean, "size": len(mean), "seed": seed}
    offered |= {"population": population, "sigma": sigma}
    usercode.check_arguments(factory, strategy.kwargs, "algo.strategy", offered)
    made: Strategy = factory(**usercode.accepted(factory, offered) | strategy.kwargs)
    for name in ("ask", "tell", "mean", "state", "restore"):
        if not hasattr(made, name):
            raise InputError(
                f"algo.strategy._target_: {strategy.target} has no '{name}'. "
                "A strategy has ask, tell, mean, state and restore."
            )
    return made
