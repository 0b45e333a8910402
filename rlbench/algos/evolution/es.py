"""The one algorithm behind every ask/tell strategy."""

import copy
from numbers import Real
from typing import Any, Self

import numpy as np

from rlbench import registry
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.evolution import fitness
from rlbench.algos.evolution.fitness import Evaluator, Scores
from rlbench.algos.evolution.mirrored import MirroredSearch
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import (
    Strategy,
    asks_for_descriptors,
    mean_of,
    population_of,
    rankable,
)
from rlbench.algos.start import network_start
from rlbench.algos.workload import Workload
from rlbench.envs.descriptors import Behaviour, behaviour_of
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import Candidates, Rows
from rlbench.system import machine
from rlbench.usercode import lookup


def make_strategy(settings: StrategySettings, mean: np.ndarray, seed: int) -> Strategy:
    """Build a strategy, from those of its settings that its constructor names."""
    factory = registry.implementation("algo", settings.family)
    strategy: Strategy = factory(mean, seed=seed, **lookup.accepted(factory, vars(settings)))
    return strategy


def check_search(setup: Setup, settings: StrategySettings) -> None:
    """Refuse a search that cannot work on a model of this size."""
    fitness.check_generation(settings)
    size = setup.architecture.size()
    settings.check_size(size)
    machine.require_memory(
        16 * size * (settings.population + 8),
        f"algo.population: {settings.population:,} candidates of {size:,} parameters",
        "Lower algo.population, or use a smaller model.",
    )
    if settings.built_to_check:
        wanted_behaviour(make_strategy(settings, setup.architecture.initial(0), 0), setup)


def wanted_behaviour(strategy: Strategy, setup: Setup) -> Behaviour | None:
    """Return the task's descriptors, if the strategy asks for them."""
    if not asks_for_descriptors(strategy):
        return None
    behaviour = behaviour_of(setup.env)
    behaviour.reader()  # It refuses a function that cannot be found or called.
    return behaviour


class EvolutionStrategy(Driver):
    """An iteration is a generation: ask, score the candidates, tell."""

    @classmethod
    def check(cls, setup: Setup, settings: StrategySettings) -> None:
        check_search(setup, settings)
        if setup.model.init_from:
            network_start(setup)

    @classmethod
    def idle_keys(cls, setup: Setup, settings: StrategySettings) -> dict[str, str]:
        return fitness.idle_keys(setup, settings)

    @classmethod
    def workload(cls, setup: Setup, settings: StrategySettings) -> Workload:
        return fitness.generation_workload(setup, settings)

    @classmethod
    def build(cls, context: Context, settings: StrategySettings) -> Self:
        base, mean = network_start(context.setup)
        strategy = make_strategy(settings, mean, context.setup.seed)
        return cls(Evaluator(context, settings), strategy, base, settings.averaging)

    def __init__(
        self, evaluator: Evaluator, strategy: Strategy, base: PolicyData, averaging: float
    ) -> None:
        """`base` is the policy but for its parameters, and `averaging` the decay of their mean."""
        self.evaluator = evaluator
        self.strategy = strategy
        self.base = base
        self.behaviour = wanted_behaviour(strategy, evaluator.context.setup)
        self.averaging = averaging
        self.average: np.ndarray | None = None
        self._state_before_ask: dict[str, Any] | None = None

    def step(self) -> dict[str, Any]:
        """Play one generation, and return its metrics."""
        # A save in mid-generation holds the state from before `ask`, to draw the same population.
        self._state_before_ask = copy.deepcopy(self.state())
        scores = self.evaluator(self.base, self._ask(), self.behaviour)
        metrics = self._tell(scores) | scores.metrics
        self._update_average()
        self._state_before_ask = None

        sigma = getattr(self.strategy, "sigma", None)
        if isinstance(sigma, float):
            metrics["train/sigma"] = sigma
        return metrics

    def policy(self) -> PolicyData:
        """Return the search's mean, which is a better bet than its luckiest sample."""
        mean = mean_of(self.strategy) if self.average is None else self.average
        parameters = mean.astype(np.float32)[None]
        return self.evaluator.normalised(self.base).holding(parameters=parameters)

    def state(self) -> dict[str, Any]:
        return self._state_before_ask or {
            "strategy": self.strategy.state(),
            "average": self.average,
            "evaluator": self.evaluator.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.strategy.restore(state["strategy"])
        self.average = state["average"]
        self.evaluator.restore(state["evaluator"])

    def _ask(self) -> Candidates:
        # A subclass with an `ask` of its own may have other candidates than its seed gives.
        strategy = self.strategy
        if isinstance(strategy, MirroredSearch) and type(strategy).ask is MirroredSearch.ask:
            return strategy.ask_by_seed(self.evaluator.context.launcher.share)
        return Rows(population_of(strategy))

    def _tell(self, scores: Scores) -> dict[str, Any]:
        """Tell the strategy. If it returns a dict, the numbers in that become metrics."""
        more = {"descriptors": scores.descriptors} if self.behaviour else {}
        told = self.strategy.tell(rankable(scores.fitness, len(scores.fitness)), **more)
        if not isinstance(told, dict):
            return {}
        return {
            f"train/{str(name).removeprefix('train/')}": value
            for name, value in told.items()
            if isinstance(value, Real)
        }

    def _update_average(self) -> None:
        mean = mean_of(self.strategy).astype(float)
        previous = mean if self.average is None else self.average
        self.average = mean + self.averaging * (previous - mean)
