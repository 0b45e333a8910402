"""The `pbt` group."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from rlbench.algos.off_policy.settings import OffPolicySettings
from rlbench.algos.settings import AlgoSettings
from rlbench.settings import Count, Episodes, Positive, Schema


@dataclass(frozen=True)
class PBTSettings(Schema):
    """No population: the algorithm trains alone."""

    name: str

    def extremes(self, algo: AlgoSettings) -> list[tuple[str, float]]:
        """The most that settings of the algorithm may be moved to."""
        return []


@dataclass(frozen=True)
class Range(Schema):
    """The bounds of one tuned key, and how it is perturbed."""

    low: float
    high: float
    step: Literal["factor", "lognormal", "additive"] = "factor"
    size: Positive = 0.2  # of a step: a factor of 1 ± size, or a deviation in logs or in ranges


@dataclass(frozen=True)
class TruncationSettings(PBTSettings):
    """The keys of conf/pbt/truncation.yaml."""

    members: Annotated[int, Ge(2), Le(4096)]
    iterations: Count
    episodes: Episodes
    share: Annotated[float, Ge(0), Le(0.5)]
    replay_size: Count
    tune: dict[str, Range | None]

    @property
    def ranges(self) -> dict[str, Range]:
        return {key: bounds for key, bounds in sorted(self.tune.items()) if bounds}

    def member_settings(self, algo: AlgoSettings, values: dict[str, float]) -> OffPolicySettings:
        assert isinstance(algo, OffPolicySettings)
        typed = {k: round(v) if type(getattr(algo, k)) is int else v for k, v in values.items()}
        size = min(algo.replay_size, self.replay_size)
        return dataclasses.replace(algo, replay_size=size, **typed)  # type: ignore[arg-type]

    def extremes(self, algo: AlgoSettings) -> list[tuple[str, float]]:
        return [
            (key, getattr(self.member_settings(algo, {key: value}), key))
            for key, bounds in self.ranges.items()
            for value in (bounds.low, bounds.high)
        ]
