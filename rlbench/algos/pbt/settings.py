"""The `pbt` group."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from annotated_types import Ge, Le

from rlbench.algos.off_policy.settings import OffPolicySettings
from rlbench.algos.settings import AlgoSettings, LearnerSettings
from rlbench.settings import Count, Episodes, NonNegative, Positive, Schema, Share


@dataclass(frozen=True)
class PBTSettings(Schema):
    """No population: the algorithm trains alone."""

    name: str

    def completed(self, algo: AlgoSettings) -> Self:
        """Return these settings with the values filled in that depend on the algorithm."""
        return self

    def extremes(self, algo: AlgoSettings) -> list[tuple[str, float]]:
        """Return the furthest values that keys of the algorithm may be given."""
        return []


@dataclass(frozen=True)
class Range(Schema):
    """The bounds of one tuned key, and how it is perturbed."""

    low: float
    high: float
    step: Literal["factor", "lognormal", "additive"] = "factor"
    size: Positive = 0.2  # of a step: a factor of 1 ± size, or a deviation in logs or in ranges


DEFAULT_RATES = Range(1e-5, 1e-1)  # as in conf/pbt/truncation.yaml


def tunable(algo: AlgoSettings) -> dict[str, float]:
    """Return its numbers, and those for a user's constructor, that a restored member heeds."""
    refused = algo.untunable_keys()
    own = {k: v for k, v in getattr(algo, "kwargs", vars(algo)).items() if k not in refused}
    return {k: v for k, v in (own | learner_keys(algo)).items() if type(v) in (int, float)}


def learner_keys(algo: AlgoSettings) -> dict[str, Any]:
    """Return the keys that `algo.learner` gives to its class, if there is one."""
    return algo.learner.kwargs if isinstance(algo, LearnerSettings) and algo.learner else {}


@dataclass(frozen=True)
class TruncationSettings(PBTSettings):
    """The keys of conf/pbt/truncation.yaml."""

    members: Annotated[int, Ge(2), Le(4096)]
    iterations: Count
    episodes: Episodes
    share: Annotated[float, Ge(0), Le(0.5)]
    replay_size: Count
    tune: dict[str, Range | None]
    margin: NonNegative
    resample: Share

    def completed(self, algo: AlgoSettings) -> Self:
        """An algorithm with no learning rate tunes its step size by default, if it has one."""
        own = tunable(algo)
        if "learning_rate" in own or self.tune.get("learning_rate") != DEFAULT_RATES:
            return self
        tune = self.tune | {"learning_rate": None}
        if not any(tune.values()):
            tune |= {k: Range(own[k] / 4, own[k] * 4) for k in ("sigma", "max_speed") if k in own}
        return dataclasses.replace(self, tune=tune)

    @property
    def ranges(self) -> dict[str, Range]:
        return {key: bounds for key, bounds in sorted(self.tune.items()) if bounds}

    def member_settings(self, algo: AlgoSettings, values: dict[str, float]) -> AlgoSettings:
        """Return the algorithm's settings with a member's values of the tuned keys."""
        changes: dict[str, Any] = _typed(algo, values)
        if isinstance(algo, LearnerSettings) and algo.learner:
            keys = {key: changes.pop(key, given) for key, given in algo.learner.kwargs.items()}
            changes["learner"] = dataclasses.replace(algo.learner, kwargs=keys)
        if hasattr(algo, "kwargs"):
            changes = {"kwargs": algo.kwargs | changes}
        if isinstance(algo, OffPolicySettings):
            changes["replay_size"] = min(algo.replay_size, self.replay_size)
        return dataclasses.replace(algo, **changes)

    def extremes(self, algo: AlgoSettings) -> list[tuple[str, float]]:
        return [
            (key, _typed(algo, {key: value})[key])
            for key, bounds in self.ranges.items()
            for value in (bounds.low, bounds.high)
            if key not in learner_keys(algo)
        ]


def _typed(algo: AlgoSettings, values: dict[str, float]) -> dict[str, float]:
    own = tunable(algo)
    return {key: round(v) if type(own[key]) is int else v for key, v in values.items()}
