"""The `pbt` group."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from rlbench.algos.algorithm import Algorithm, AlgoSettings, Context
from rlbench.algos.off_policy.replay.settings import ReplaySettings
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError, MismatchError, suggest
from rlbench.settings import Count, Episodes, Positive, Schema


@dataclass(frozen=True)
class PBTSettings(Schema):
    """No population: the algorithm trains alone."""

    name: str

    def check(self, algo: AlgoSettings, info: EnvInfo) -> None:
        pass

    def extremes(self, algo: AlgoSettings) -> list[tuple[str, float]]:
        """The most that settings of the algorithm may be moved to."""
        return []

    def build(self, algo: AlgoSettings, context: Context) -> Algorithm:
        return algo.build(context)


@dataclass(frozen=True)
class Range(Schema):
    low: float
    high: float
    step: Literal["factor", "lognormal", "additive"] = "factor"
    size: Positive = 0.2  # of a step: a factor of 1 ± size, or a deviation in logs or in ranges


@dataclass(frozen=True)
class TruncationSettings(PBTSettings):
    members: Annotated[int, Ge(2), Le(4096)]
    iterations: Count
    episodes: Episodes
    share: Annotated[float, Ge(0), Le(0.5)]
    replay_size: Count
    tune: dict[str, Range | None]

    @property
    def ranges(self) -> dict[str, Range]:
        return {key: bounds for key, bounds in sorted(self.tune.items()) if bounds}

    def member_settings(self, algo: AlgoSettings, values: dict[str, float]) -> ReplaySettings:
        assert isinstance(algo, ReplaySettings)
        typed = {k: round(v) if type(getattr(algo, k)) is int else v for k, v in values.items()}
        size = min(algo.replay_size, self.replay_size)
        return dataclasses.replace(algo, replay_size=size, **typed)  # type: ignore[arg-type]

    def check(self, algo: AlgoSettings, info: EnvInfo) -> None:
        if not isinstance(algo, ReplaySettings):
            raise MismatchError(
                f"pbt: tunes learners by gradient, and {algo.name} is not one. Use a sweep instead."
            )
        if getattr(algo, "topology", None) == "hogwild":
            raise InputError("pbt: does not combine with hogwild. Use algo.topology=actor_learner.")
        numbers = [key for key, value in vars(algo).items() if type(value) in (int, float)]
        for key, bounds in self.ranges.items():
            if key in algo.STRUCTURAL:
                raise InputError(f"pbt.tune.{key}: shapes a member's state, so it cannot be tuned.")
            if key not in numbers:
                hint = suggest(key.removeprefix("algo."), set(numbers) - set(algo.STRUCTURAL))
                raise InputError(f"pbt.tune.{key}: {algo.name} has no such number. {hint}")
            if bounds.low >= bounds.high:
                raise InputError(f"pbt.tune.{key}.low: must be below high; got {bounds.low}.")
            if bounds.step != "additive" and bounds.low <= 0:
                raise InputError(f"pbt.tune.{key}.low: must be above 0, unless step is additive.")
        self.member_settings(algo, {}).check_replay(info, copies=3 * self.members)

    def extremes(self, algo: AlgoSettings) -> list[tuple[str, float]]:
        return [
            (key, getattr(self.member_settings(algo, {key: value}), key))
            for key, bounds in self.ranges.items()
            for value in (bounds.low, bounds.high)
        ]

    def build(self, algo: AlgoSettings, context: Context) -> Algorithm:
        from rlbench.algos.pbt.truncation import PopulationTraining

        return PopulationTraining(context, self, algo)
