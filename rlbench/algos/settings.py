"""What the settings of every algorithm share, and the record of what an algorithm can do."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from rlbench.policies.settings import Form, ModelSettings
from rlbench.settings import Schema

NETWORKS: tuple[Form, ...] = ("dense", "linear", "convolutional", "module")  # on flat parameters
CRITIC_HIDDEN = (128, 128)  # beside an actor that has no hidden layers for it to take


class Capabilities(NamedTuple):
    """What an algorithm needs of its environment, and which models it can train."""

    forms: tuple[Form, ...]
    recurrent: bool = False  # whether those models may be
    default_model: str = "mlp"
    image_model: str | None = None  # the default on images, if that is another
    actions: Literal["any", "bounded", "discrete"] = "any"  # bounded: a float Box, all finite
    teams: bool = False  # it trains several agents, and never a single one
    needs_goals: bool = False
    samples: bool = False  # its policies have a distribution over their actions
    max_inputs: int | None = None
    max_links: int | None = None  # inputs times outputs
    own_processes: bool = False  # it starts some beside the launcher's
    learns: bool = True  # if not, its one iteration takes no step, and ends the run


@dataclass(frozen=True)
class AlgoSettings(Schema):
    """The keys that every algorithm has."""

    # Numbers that shape its state, or that only its start reads. PBT cannot tune them.
    STRUCTURAL: ClassVar[tuple[str, ...]] = ()
    # Keys whose `null` asks for a rule of config/rules.py. A rule may read the keys before its own.
    RULED: ClassVar[tuple[str, ...]] = ()

    name: str
    family: str

    @property
    def capabilities(self) -> Capabilities:
        raise NotImplementedError

    @property
    def mode(self) -> str | None:
        """A way of training that brings its own driver, by this name."""
        return None

    @property
    def short_generations(self) -> int:
        """How many of its first iterations play only the beginning of each episode."""
        return 0

    def completed(self, model: ModelSettings) -> Self:
        """With the values filled in that depend on the model. A stored run keeps its own."""
        return self

    def without_warmup(self) -> Self:
        """With first iterations that do as much work as the later ones, for timing those."""
        return self

    def untunable_keys(self) -> dict[str, str]:
        """Return the numbers that a restored member of PBT would not heed, each with the reason."""
        reason = "it shapes a member's state, or only its start reads it"
        return dict.fromkeys(self.STRUCTURAL, reason)


@dataclass(frozen=True)
class UserClass(Schema):
    """An import path, and the keys for that class's constructor."""

    target: str
    kwargs: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(AlgoSettings):
    """With the keys of an algorithm whose learner a user can subclass."""

    learner: UserClass | None
    compiled: bool


def critic_layers(given: list[int] | None, model: ModelSettings) -> list[int] | None:
    """`algo.critic_hidden`, which may stay None only if the actor has hidden layers."""
    return list(CRITIC_HIDDEN) if given is None and not getattr(model, "hidden", None) else given
