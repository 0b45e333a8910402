"""Settings of `algo=neat`."""

from dataclasses import dataclass
from typing import Any

from rlbench.algos.evolution.settings import EvolutionSettings
from rlbench.algos.settings import Capabilities

SECTIONS = {
    "genome": "DefaultGenome",
    "species": "DefaultSpeciesSet",
    "stagnation": "DefaultStagnation",
    "reproduction": "DefaultReproduction",
}
DERIVED = ("num_inputs", "num_outputs", "feed_forward")
MAX_FIRST_LINKS = 2_000_000  # in the whole first population, each a Python object


@dataclass(frozen=True)
class NEATSettings(EvolutionSettings):
    """The keys of conf/algo/neat.yaml. The four sections hold neat-python's own."""

    recurrent: bool
    config_file: str | None  # already read into the sections
    genome: dict[str, Any]
    species: dict[str, Any]
    stagnation: dict[str, Any]
    reproduction: dict[str, Any]
    share_splits: bool

    @property
    def capabilities(self) -> Capabilities:
        links = MAX_FIRST_LINKS // self.population
        return Capabilities(("genome",), default_model="genome", max_inputs=2048, max_links=links)
