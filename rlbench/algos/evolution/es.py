"""The one algorithm behind every ask/tell strategy."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.algos.evolution.fitness import Evaluator, Rows
from rlbench.algos.evolution.openes import OpenES
from rlbench.algos.evolution.strategy import Strategy, rankable
from rlbench.errors import InputError
from rlbench.models.policy import PolicyData
from rlbench.rollout.scoring import Candidates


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
        mean = self._mean().astype(float)
        previous = mean if self.average is None else self.average
        self.average = mean + self.averaging * (previous - mean)
        sigma = getattr(self.strategy, "sigma", None)
        return metrics | ({"train/sigma": sigma} if isinstance(sigma, float) else {})

    def policy(self) -> PolicyData:
        """The search's mean, which is a better bet than its luckiest sample."""
        parameters = (self._mean() if self.average is None else self.average).astype("f4")[None]
        return self.evaluator.normalised(self.base).holding(parameters=parameters)

    def state(self) -> dict[str, Any]:
        strategy = self._before_ask[0] if self._before_ask else self.strategy.state()
        return {"strategy": strategy, "average": self.average, "evaluator": self.evaluator.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.strategy.restore(state["strategy"])
        self.average = state["average"]
        self.evaluator.restore(state["evaluator"])

    def _mean(self) -> np.ndarray:
        mean: np.ndarray | Callable[[], np.ndarray] = self.strategy.mean
        return np.asarray(mean() if callable(mean) else mean)

    def _ask(self) -> Candidates:
        if type(self.strategy) is OpenES:
            return self.strategy._ask_by_seed(self.evaluator.context.launcher.share)
        rows, size = Rows(self.strategy.ask()), self._mean().size
        if rows.parameters.ndim != 2 or rows.parameters.shape[1] != size:
            raise InputError(
                f"algo.strategy: ask() must return an array of shape (population, {size}), "
                f"and returned {rows.parameters.shape}."
            )
        return rows
