"""Settings of `algo=cma`, `openes` and `es`."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt, Le, Lt, MaxLen, MultipleOf

from rlbench import machine, usercode
from rlbench.algos.algorithm import Algorithm, AlgoSettings, Context
from rlbench.algos.evolution.cmaes import CMAES
from rlbench.algos.evolution.es import EvolutionStrategy
from rlbench.algos.evolution.fitness import Evaluator
from rlbench.algos.evolution.openes import OpenES
from rlbench.algos.evolution.strategy import Strategy
from rlbench.algos.start import network_start
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.policies.settings import WorldModelSettings
from rlbench.settings import Count, Episodes, NonNegative, Population, Positive, Schema

MAX_FULL_COVARIANCE = 6000  # parameters; beyond it one eigendecomposition takes a minute
MAX_GENERATION = 10_000_000  # episodes
Decay = Annotated[float, Gt(0), Le(1)]


@dataclass(frozen=True)
class EvolutionSettings(AlgoSettings):
    population: Population
    episodes: Episodes
    double_episodes_at: Annotated[list[Count], MaxLen(10)]
    heats: Annotated[Count, Le(10)]
    normalise: bool

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        most = self.episodes * 2 ** len(self.double_episodes_at) * self.heats
        if most > 1_000_000 or most * self.population > MAX_GENERATION:
            raise InputError(
                f"algo.episodes: a generation may have at most {MAX_GENERATION:,} episodes, and a "
                "candidate 1,000,000. Lower algo.episodes or algo.population."
            )


@dataclass(frozen=True)
class StrategySettings(EvolutionSettings):
    sigma: Positive
    averaging: Annotated[float, Ge(0), Lt(1)]

    def models(self) -> tuple[str, ...]:
        return ("mlp", "linear", "rnn", "cnn", "torch", "world_model", "world_model_full")

    def default_model(self, images: bool) -> str:
        return "world_model" if images else "mlp"

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        super().check(env, info, model)
        self.check_size(model.size(info))
        if isinstance(model, WorldModelSettings):
            from rlbench.algos.world_models.pipeline import check_world_model

            check_world_model(info, model)
        elif model.init_from:
            network_start(env, info, model, seed=0)

    def check_size(self, size: int) -> None:
        machine.require_memory(
            16 * size * (self.population + 8),
            f"algo.population: {self.population:,} candidates of {size:,} parameters",
            "Lower algo.population, or use a smaller model.",
        )

    def make_strategy(self, mean: np.ndarray, seed: int) -> Strategy:
        raise NotImplementedError

    def build(self, context: Context) -> Algorithm:
        if isinstance(context.model, WorldModelSettings):
            from rlbench.algos.world_models.pipeline import WorldModelEvolution

            return WorldModelEvolution(context, self)
        base, mean = network_start(context.env, context.info, context.model, context.seed)
        evaluator = Evaluator(context, self)
        if context.model.init_from:
            evaluator.moments = None
        return EvolutionStrategy(
            evaluator, self.make_strategy(mean, context.seed), base, self.averaging
        )


@dataclass(frozen=True)
class CMASettings(StrategySettings):
    population: Annotated[Population, Ge(3)]
    diagonal: bool
    sigma_decay: Decay | None = None
    sigma_floor: Positive = 0.01

    def check_size(self, size: int) -> None:
        if not self.diagonal and size > MAX_FULL_COVARIANCE:
            raise InputError(
                f"algo.diagonal: full covariance over {size:,} parameters needs about "
                f"{48 * size**2 / 1e9:,.1f} GB of memory, and the limit is "
                f"{MAX_FULL_COVARIANCE:,} parameters. Use algo.diagonal=true, algo=openes, "
                "or a smaller model."
            )
        super().check_size(size)

    def make_strategy(self, mean: np.ndarray, seed: int) -> Strategy:
        return CMAES(mean, seed=seed, **usercode.accepted(CMAES, dataclasses.asdict(self)))


@dataclass(frozen=True)
class OpenESSettings(StrategySettings):
    population: Annotated[Population, MultipleOf(2)]
    learning_rate: Positive
    optimiser: Literal["adam", "sgd"]
    weight_penalty: NonNegative
    sigma_decay: Decay
    sigma_floor: Positive
    learning_rate_decay: Decay
    learning_rate_floor: NonNegative

    def make_strategy(self, mean: np.ndarray, seed: int) -> Strategy:
        return OpenES(mean, seed=seed, **usercode.accepted(OpenES, dataclasses.asdict(self)))


@dataclass(frozen=True)
class UserClass(Schema):
    target: str
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class UserStrategySettings(StrategySettings):
    strategy: UserClass

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        super().check(env, info, model)
        strategy = self.make_strategy(model.initial(info, 0), 0)
        for name in ("ask", "tell", "mean", "state", "restore"):
            if not hasattr(strategy, name):
                raise InputError(
                    f"algo.strategy._target_: {self.strategy.target} has no '{name}'. "
                    "A strategy has ask, tell, mean, state and restore."
                )

    def make_strategy(self, mean: np.ndarray, seed: int) -> Strategy:
        factory = usercode.locate(self.strategy.target, "algo.strategy._target_")
        offered = {"mean": mean, "size": len(mean), "seed": seed}
        offered |= {"population": self.population, "sigma": self.sigma}
        usercode.check_arguments(factory, self.strategy.kwargs, "algo.strategy", offered)
        strategy: Strategy = factory(**usercode.accepted(factory, offered) | self.strategy.kwargs)
        return strategy
