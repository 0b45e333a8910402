"""ES-MAML (Song et al. 2020): a strategy searches for the weights that adapt best to each task.

The inner loop is in `rollout/adaptation.py`, since validation and the test run it too.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from rlbench import registry, seeding
from rlbench.algos.algorithm import Algorithm, Context, Driver, Setup
from rlbench.algos.evolution import fitness
from rlbench.algos.evolution.es import EvolutionStrategy, make_strategy
from rlbench.algos.evolution.fitness import Evaluator, Heat, Scores
from rlbench.algos.evolution.settings import InnerSettings, StrategySettings
from rlbench.algos.evolution.strategy import asks_for_descriptors, population_of
from rlbench.algos.start import network_start
from rlbench.algos.workload import Workload
from rlbench.envs.descriptors import Behaviour
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData
from rlbench.rollout.adaptation import Adaptation, Neighbours, adapt, take_step
from rlbench.rollout.episodes import Episodes, training_metrics
from rlbench.rollout.evaluate import Candidates, Rows
from rlbench.system import machine

ONLY_ADAPTS = "a run with model.init_from and one task only adapts, by one inner step an iteration"


def only_adapts(setup: Setup) -> bool:
    """Return whether a run adapts a saved policy to one task, and searches for no start."""
    return bool(setup.model.init_from) and len(setup.env.variants) == 1


def _inner(settings: StrategySettings) -> InnerSettings:
    assert settings.inner
    return settings.inner


class ESMAML(Driver):
    """Chooses between searching for a start, and adapting a saved one."""

    @classmethod
    def check(cls, setup: Setup, settings: StrategySettings) -> None:
        if registry.ALGOS[settings.family].driver != registry.STRATEGY:
            raise InputError(f"algo.inner: {settings.family} cannot be the outer strategy.")
        inner = _inner(settings)
        if not (inner.in_test().steps or only_adapts(setup)):
            raise InputError(
                "algo.inner.test_steps: the policy would never adapt. Give it or "
                "algo.inner.steps a value above 0, or use the outer strategy alone."
            )
        EvolutionStrategy.check(setup, settings)
        if settings.built_to_check:
            strategy = make_strategy(settings, setup.architecture.initial(0), 0)
            if asks_for_descriptors(strategy):
                raise InputError("algo.strategy: ES-MAML gives its outer strategy no descriptors.")

        tasks = len(setup.env.variants)
        adaptations = max(settings.population, inner.trials) * tasks
        if adaptations * inner.population * max(inner.steps, 1) > fitness.MAX_GENERATION:
            raise InputError(
                f"algo.inner: a generation may have at most {fitness.MAX_GENERATION:,} episodes. "
                "Lower algo.inner.population, algo.inner.steps or algo.population."
            )
        size = setup.architecture.size()
        machine.require_memory(
            16 * size * (adaptations + inner.population),
            f"algo.population: {adaptations:,} adaptations of {size:,} parameters",
            "Lower algo.population, or use a smaller model.",
        )

    @classmethod
    def idle_keys(cls, setup: Setup, settings: StrategySettings) -> dict[str, str]:
        idle = fitness.idle_keys(setup, settings)
        if not only_adapts(setup):
            return idle
        outer = vars(settings).keys() - {"name", "family", "inner", "normalise"}
        keys = [*outer, "inner.steps", "inner.test_steps", "inner.trials"]
        return idle | {f"algo.{key}": ONLY_ADAPTS for key in keys}

    @classmethod
    def workload(cls, setup: Setup, settings: StrategySettings) -> Workload:
        inner = _inner(settings)
        if only_adapts(setup):
            key = "algo.inner.population"
            return Workload.of_episodes(setup.env, setup.info, inner.population, key)
        if not inner.steps:
            return fitness.generation_workload(setup, settings)
        episodes = settings.population * len(setup.env.variants) * inner.population
        return Workload.of_episodes(setup.env, setup.info, episodes, "algo.population")

    @classmethod
    def build(cls, context: Context, settings: StrategySettings) -> Algorithm:
        if only_adapts(context.setup):
            return Adapter(context, _inner(settings).in_training())
        return StartSearch.build(context, settings)


class AdaptingEvaluator(Evaluator):
    """Scores each candidate on each task after it has adapted there (Algorithm 3)."""

    def __init__(self, context: Context, settings: StrategySettings) -> None:
        super().__init__(context, settings)
        self.adaptation = _inner(settings).in_training()
        self._inner_episodes: list[Episodes] = []  # of the generation that is being scored

    def __call__(
        self, base: PolicyData, candidates: Candidates, behaviour: Behaviour | None = None
    ) -> Scores:
        self._inner_episodes = []
        scores = super().__call__(base, candidates)
        if self._inner_episodes:
            inner = Episodes.join(self._inner_episodes)
            self._gather(inner)
            metrics = training_metrics(inner)
            scores.metrics["steps"] += metrics["steps"]
            scores.metrics["train/inner_return_mean"] = metrics["train/return_mean"]
        return scores

    def play(
        self,
        name: str,
        base: PolicyData,
        candidates: Candidates,
        seeds: np.ndarray,
        *,
        members: np.ndarray | None = None,
        behaviour: Behaviour | None = None,
    ) -> Heat:
        assert isinstance(candidates, Rows)
        starts = candidates.parameters if members is None else candidates.parameters[members]
        workers, policy = self._players(), self.normalised(base)
        adapted = adapt(workers, name, policy, self.adaptation, starts, seeds)
        self._inner_episodes += adapted.inner
        episodes = workers.score_pairs(
            name, policy, adapted.candidates, adapted.pairing, workers.shaping
        )
        return Heat(episodes, episodes.shaped_returns.reshape(len(starts), -1), None)


class StartSearch(EvolutionStrategy):
    """The outer loop. Its policy is the start, with the rule by which that adapts."""

    @classmethod
    def build(cls, context: Context, settings: StrategySettings) -> Self:
        base, mean = network_start(context.setup)
        rule = {"adaptation": _inner(settings).in_test()._asdict()}
        base = dataclasses.replace(base, spec=base.spec | rule)
        strategy = make_strategy(settings, mean, context.setup.seed)
        return cls(AdaptingEvaluator(context, settings), strategy, base, settings.averaging)

    def _ask(self) -> Candidates:
        return Rows(population_of(self.strategy))


class Adapter:
    """The inner loop alone, from a saved policy. Its own policy is an ordinary, adapted one."""

    def __init__(self, context: Context, adaptation: Adaptation) -> None:
        self.context = context
        self.adaptation = adaptation
        self.base, start = network_start(context.setup)
        self.parameters = start.astype(np.float32)
        self.steps_taken = 0

    def step(self) -> dict[str, Any]:
        """Take one inner step, and return its metrics."""
        trial = seeding.training_seeds(self.context.setup.seed, "trial", 0, 1)
        centres = self.parameters[None, None]
        neighbours = Neighbours(self.adaptation, centres, trial, self.steps_taken)
        moved, episodes = take_step(self.context.workers, "adapting", self.base, neighbours)
        self.parameters = moved[0, 0]
        self.steps_taken += 1
        return training_metrics(episodes)

    def policy(self) -> PolicyData:
        return self.base.holding(parameters=self.parameters[None])

    def state(self) -> dict[str, Any]:
        return {"parameters": self.parameters, "steps_taken": self.steps_taken}

    def restore(self, state: dict[str, Any]) -> None:
        self.parameters = state["parameters"]
        self.steps_taken = state["steps_taken"]
