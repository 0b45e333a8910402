"""What the settings of every algorithm share, and the record of what an algorithm can do."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from rlbench.policies.settings import Form, ModelSettings
from rlbench.settings import Schema

NETWORKS: tuple[Form, ...] = ("dense", "linear", "convolutional", "module")  # on flat parameters


class Capabilities(NamedTuple):
    """What an algorithm needs of its environment, and which models it can train."""

    forms: tuple[Form, ...]
    recurrent: bool = False  # whether those models may be
    default_model: str = "mlp"
    image_model: str | None = None  # the default on images, if that is another
    actions: Literal["any", "bounded"] = "any"  # bounded: a float Box with finite bounds
    teams: bool = False  # it trains several agents, and never a single one
    needs_goals: bool = False
    max_inputs: int | None = None
    max_links: int | None = None  # inputs times outputs
    own_processes: bool = False  # it starts some beside the launcher's


@dataclass(frozen=True)
class AlgoSettings(Schema):
    """The keys that every algorithm has."""

    name: str
    family: str

    @property
    def capabilities(self) -> Capabilities:
        raise NotImplementedError

    def completed(self, model: ModelSettings) -> Self:
        """With the values filled in that depend on the model. A stored run keeps its own."""
        return self
