"""The one algorithm behind every ask/tell strategy."""

import copy
from typing import Any

import numpy as np

from rlbench.algos.evolution.fitness import Evaluator, Rows
from rlbench.algos.evolution.openes import OpenES
from rlbench.algos.evolution.strategy import Strategy, mean_of, population_of, rankable
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import Candidates


class EvolutionStrategy:
    def __init__(
        self, evaluator: Evaluator, strategy: Strategy, base: PolicyData, averaging: float
    ) -> None:
        """`base` is the policy but for its parameters."""
        self.averaging = averaging
        self.average: np.ndarray | None = None
        self.evaluator, self.strategy, self.base = evaluator, strategy, base
        self._before_ask: list[Any] = []

    def step(self) -> dict[str, Any]:
        # Saved in mid-generation, we go back to before `ask`, and so get the same population.
        self._before_ask = [copy.deepcopy(self.strategy.state())]
        candidates = self._ask()
        fitness, metrics = self.evaluator(self.base, candidates)
        self.strategy.tell(rankable(fitness, len(candidates)))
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
        if type(self.strategy) is OpenES:
            return self.strategy._ask_by_seed(self.evaluator.context.launcher.share)
        return Rows(population_of(self.strategy))
