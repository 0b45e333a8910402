"""The one algorithm behind every ask/tell strategy."""

import copy
from numbers import Real
from typing import Any, Self

import numpy as np

from rlbench import machine, registry, usercode
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.evolution.fitness import Evaluator, Rows, check_generation, generation_workload
from rlbench.algos.evolution.mirrored import MirroredSearch
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import Strategy, mean_of, population_of, rankable
from rlbench.algos.start import network_start
from rlbench.algos.workload import Workload
from rlbench.envs.descriptors import Behaviour, behaviour_of
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import Candidates


def make_strategy(settings: StrategySettings, mean: np.ndarray, seed: int) -> Strategy:
    factory = registry.implementation("algo", settings.family)
    strategy: Strategy = factory(mean, seed=seed, **usercode.accepted(factory, vars(settings)))
    return strategy


def check_search(setup: Setup, settings: StrategySettings) -> None:
    check_generation(settings)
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
    """A strategy asks for descriptors by naming them in its `tell`."""
    if not usercode.accepted(strategy.tell, {"descriptors": None}):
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
    def workload(cls, setup: Setup, settings: StrategySettings) -> Workload:
        return generation_workload(setup, settings)

    @classmethod
    def build(cls, context: Context, settings: StrategySettings) -> Self:
        base, mean = network_start(context.setup)
        strategy = make_strategy(settings, mean, context.setup.seed)
        return cls(Evaluator(context, settings), strategy, base, settings.averaging)

    def __init__(
        self, evaluator: Evaluator, strategy: Strategy, base: PolicyData, averaging: float
    ) -> None:
        """`base` is the policy but for its parameters."""
        self.averaging = averaging
        self.average: np.ndarray | None = None
        self.evaluator, self.strategy, self.base = evaluator, strategy, base
        self.behaviour = wanted_behaviour(strategy, evaluator.context.setup)
        self._before_ask: list[Any] = []

    def step(self) -> dict[str, Any]:
        # A save in mid-generation holds the state from before `ask`, to draw the same population.
        self._before_ask = [copy.deepcopy(self.strategy.state())]
        candidates = self._ask()
        fitness, descriptors, metrics = self.evaluator(self.base, candidates, self.behaviour)
        more = {"descriptors": descriptors} if self.behaviour else {}
        metrics = (
            _as_metrics(self.strategy.tell(rankable(fitness, len(candidates)), **more)) | metrics
        )
        self._before_ask = []
        mean = mean_of(self.strategy).astype(float)
        previous = mean if self.average is None else self.average
        self.average = mean + self.averaging * (previous - mean)
        sigma = getattr(self.strategy, "sigma", None)
        return metrics | ({"train/sigma": sigma} if isinstance(sigma, float) else {})

    def policy(self) -> PolicyData:
        """The search's mean, which is a better bet than its luckiest sample."""
        mean = mean_of(self.strategy) if self.average is None else self.average
        return self.evaluator.normalised(self.base).holding(parameters=mean.astype("f4")[None])

    def state(self) -> dict[str, Any]:
        strategy = self._before_ask[0] if self._before_ask else self.strategy.state()
        return {"strategy": strategy, "average": self.average, "evaluator": self.evaluator.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.strategy.restore(state["strategy"])
        self.average = state["average"]
        self.evaluator.restore(state["evaluator"])

    def _ask(self) -> Candidates:
        # A subclass with an `ask` of its own may have other candidates than its seed gives.
        strategy = self.strategy
        if isinstance(strategy, MirroredSearch) and type(strategy).ask is MirroredSearch.ask:
            return strategy._ask_by_seed(self.evaluator.context.launcher.share)
        return Rows(population_of(strategy))


def _as_metrics(told: object) -> dict[str, Any]:
    """The numbers of a dict that `tell` returned. Anything else is passed over."""
    items = told.items() if isinstance(told, dict) else ()
    return {f"train/{str(k).removeprefix('train/')}": v for k, v in items if isinstance(v, Real)}
