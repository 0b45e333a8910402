"""The settings that all of evolution shares."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from annotated_types import Ge, Gt, Le, Lt, MaxLen

from rlbench.algos.settings import NETWORKS, AlgoSettings, Capabilities
from rlbench.settings import Count, Episodes, Population, Positive

Decay = Annotated[float, Gt(0), Le(1)]


@dataclass(frozen=True)
class EvolutionSettings(AlgoSettings):
    """How a generation is scored."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = ("population",)

    population: Population
    episodes: Episodes
    double_episodes_at: Annotated[list[Count], MaxLen(10)]
    heats: Annotated[Count, Le(10)]  # rounds of successive halving
    normalise: bool
    hard_episodes: Annotated[int, Ge(0)]
    fixed_seeds: bool  # every generation plays the first's

    def idle_keys(self) -> dict[str, str]:
        """Return the keys that the others leave without effect, each with the reason."""
        return {}


@dataclass(frozen=True)
class StrategySettings(EvolutionSettings):
    """An ask/tell strategy's. Its constructor is given those of these keys that it names."""

    built_to_check: ClassVar[bool] = False  # for a strategy that only shows its faults that way

    sigma: Positive
    averaging: Annotated[float, Ge(0), Lt(1)]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities((*NETWORKS, "world_model"), recurrent=True, image_model="world_model")

    def check_size(self, size: int) -> None:
        """Refuse these settings for a search over so many parameters."""
