"""The user's own Algorithm class, named by `algo._target_`."""

import copy
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbench import seeding, usercode
from rlbench.algos.algorithm import Algorithm, Context, Driver, Setup
from rlbench.algos.evolution.fitness import Rows
from rlbench.algos.settings import NETWORKS, AlgoSettings, Capabilities
from rlbench.algos.start import network_start
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, training_metrics


@dataclass(frozen=True)
class CustomSettings(AlgoSettings):
    """The user's class, and the keys for its constructor."""

    target: str
    kwargs: dict[str, Any]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(NETWORKS, recurrent=True)


class Problem:
    """The first argument of a user's algorithm, and so public: see docs/extending.md."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._base, self.initial = network_start(context.setup)
        self._iteration = 0
        self._played: list[Episodes] = []

    def generator(self) -> np.random.Generator:
        """Determined by the run's seed, the iteration, and the calls of `returns` in it."""
        indices = (self._iteration, len(self._played))
        return seeding.generator(self._context.setup.seed, "custom", *indices)

    def returns(self, population: np.ndarray, episodes: int) -> np.ndarray:
        """Play each parameter vector on the same new seeds. The shape is (vectors, episodes)."""
        rows, call = Rows(np.atleast_2d(population)), len(self._played)
        if rows.parameters.shape[1:] != self.initial.shape:
            raise ValueError(f"Expected vectors of {self.initial.size} parameters.")
        seeds = seeding.training_seeds(
            self._context.setup.seed, f"call {call}", self._iteration, episodes
        )
        name = f"iteration {self._iteration + 1}, call {call + 1}"
        workers = self._context.workers
        self._played.append(
            workers.score_population(name, self._base, rows, np.arange(len(rows)), seeds)
        )
        returns = self._played[-1].shaped_returns.reshape(len(rows), episodes)
        return np.where(np.isnan(returns), -np.inf, returns)

    def policy(self, parameters: np.ndarray) -> PolicyData:
        return self._base.holding(parameters=np.array(parameters, np.float32).reshape(1, -1))


class Custom(Driver):
    """Counts a user's algorithm's episodes, and keeps its state from before each step."""

    @classmethod
    def check(cls, setup: Setup, settings: CustomSettings) -> None:
        factory = usercode.locate(settings.target, "algo._target_")
        usercode.check_arguments(functools.partial(factory, None), settings.kwargs, "algo")
        network_start(setup)

    def __init__(self, context: Context, settings: CustomSettings) -> None:
        self.problem, factory = Problem(context), usercode.locate(settings.target, "algo._target_")
        self.algorithm: Algorithm = factory(self.problem, **settings.kwargs)
        self._before_step: list[Any] = []

    def step(self) -> dict[str, Any]:
        self._before_step = [copy.deepcopy(self.algorithm.state())]
        metrics = dict(self.algorithm.step() or {})
        played, self.problem._played = self.problem._played, []
        if not played and not metrics.get("steps"):
            raise InputError("algo._target_: step() played no episode, and reported no `steps`.")
        self.problem._iteration += 1
        self._before_step = []
        return (training_metrics(Episodes.join(played)) if played else {}) | metrics

    def policy(self) -> PolicyData:
        if not self.problem._iteration:  # the user's class need not have one before its first step
            return self.problem.policy(self.problem.initial)
        return self.algorithm.policy()

    def state(self) -> dict[str, Any]:
        state = self._before_step[0] if self._before_step else self.algorithm.state()
        return {"iteration": self.problem._iteration, "algorithm": state}

    def restore(self, state: dict[str, Any]) -> None:
        self.problem._iteration = state["iteration"]
        self.algorithm.restore(state["algorithm"])
