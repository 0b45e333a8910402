"""Settings of `algo=mapelites`."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Gt, Le, Len

from rlbench.algos.evolution.settings import SEARCHABLE, StrategySettings
from rlbench.algos.settings import Capabilities
from rlbench.errors import InputError
from rlbench.settings import Count

MAX_CELLS = 100_000  # Each elite becomes a file.
FIXED = {"heats": 1, "hard_episodes": 0, "averaging": 0}


@dataclass(frozen=True)
class MapElitesSettings(StrategySettings):
    """The keys of conf/algo/mapelites.yaml."""

    STRUCTURAL = (
        "population",
        "sigma",
        "emitters",
        "min_fitness",
        "archive_rate",
        "final_episodes",
    )

    variant: Literal["cma_mae", "cma_me", "map_elites"]
    emitters: Count
    cells: list[Count] | None
    ranges: list[Annotated[list[float], Len(2, 2)]] | None
    min_fitness: float | None
    archive_rate: Annotated[float, Gt(0), Le(1)]
    final_episodes: Annotated[Count, Le(1000)]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(SEARCHABLE, recurrent=True, image_model="cnn")

    def check_size(self, size: int) -> None:
        for key, fixed in FIXED.items():
            if getattr(self, key) != fixed:
                raise InputError(
                    f"algo.{key}: must be {fixed} for mapelites, whose elites keep "
                    "the weights and the scores that they entered the archive with."
                )
        if self.population % self.emitters or self.population < 4 * self.emitters:
            raise InputError(
                f"algo.population: must be a multiple of algo.emitters ({self.emitters}), with at "
                f"least 4 for each; got {self.population}."
            )
        if (cells := math.prod(self.cells or ())) > MAX_CELLS:
            raise InputError(f"algo.cells: makes {cells:,} cells, and the limit is {MAX_CELLS:,}.")
        if any(low >= high for low, high in self.ranges or ()):
            raise InputError(f"algo.ranges: each must be [lowest, highest]; got {self.ranges}.")
        if self.ranges is not None:
            check_dimensions(len(self.ranges), cells=self.cells)

    def idle_keys(self) -> dict[str, str]:
        idle = {"algo.double_steps_at": "an archive compares the returns of all generations"}
        if self.variant != "cma_mae":
            idle["algo.archive_rate"] = "only algo.variant=cma_mae has thresholds"
        return idle


def check_dimensions(descriptors: int, **keys: list[int] | list[list[float]] | None) -> None:
    """Refuse any of these keys that does not have an entry for each descriptor."""
    for key, entries in keys.items():
        if entries is not None and len(entries) != descriptors:
            raise InputError(
                f"algo.{key}: needs an entry for each of {descriptors} descriptors; got {entries}."
            )
