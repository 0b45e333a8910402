"""The `model` group."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from annotated_types import Ge, Le, MaxLen, MinLen, MultipleOf

from rlbench.settings import Count, Natural, NonNegative, Positive, Schema, Share, Width

Widths = Annotated[list[Width], MaxLen(32)]
Form = Literal[
    "linear", "dense", "plastic", "convolutional", "module", "genome", "world_model", "none"
]


class ModelCapabilities(NamedTuple):
    """What a model is, needs and gives."""

    form: Form
    needs: Literal["grids", "pictures"] | None = None  # `spaces.image_shape`, or `is_image`
    recurrent: bool = False


@dataclass(frozen=True)
class ModelSettings(Schema):
    """The keys that every model has."""

    capabilities: ClassVar[ModelCapabilities]

    name: str
    init_from: str | None

    @property
    def mode(self) -> str | None:
        """A way of training that brings its own driver and presets, by this name."""
        return None


@dataclass(frozen=True)
class LinearSettings(ModelSettings):
    """One layer from observations to actions."""

    capabilities = ModelCapabilities("linear")


@dataclass(frozen=True)
class MLPSettings(ModelSettings):
    """A perceptron."""

    capabilities = ModelCapabilities("dense")

    hidden: Widths
    activation: Literal["tanh", "relu"]


@dataclass(frozen=True)
class RNNSettings(ModelSettings):
    """Elman layers."""

    capabilities = ModelCapabilities("dense", recurrent=True)

    hidden: Annotated[Widths, MinLen(1)]


@dataclass(frozen=True)
class HebbianSettings(ModelSettings):
    """Layers whose weights change within an episode."""

    capabilities = ModelCapabilities("plastic", recurrent=True)

    hidden: Widths
    plasticity: Annotated[Positive, Le(1000)]


@dataclass(frozen=True)
class CNNSettings(ModelSettings):
    """Convolutions, and then a perceptron."""

    capabilities = ModelCapabilities("convolutional", needs="grids")

    channels: Annotated[Widths, MinLen(1)]
    kernels: list[Count] | None
    strides: list[Count] | None
    hidden: Widths
    activation: Literal["tanh", "relu"]


@dataclass(frozen=True)
class TorchSettings(ModelSettings):
    """The user's own module."""

    capabilities = ModelCapabilities("module")

    search_frozen: bool
    target: str
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class GenomeSettings(ModelSettings):
    """A graph that NEAT grows, by keys of its own."""

    capabilities = ModelCapabilities("genome")


@dataclass(frozen=True)
class NoModelSettings(ModelSettings):
    """What a scripted policy has in the place of a network."""

    capabilities = ModelCapabilities("none")


@dataclass(frozen=True)
class WorldModelSettings(ModelSettings):
    """A VAE and an MDN-RNN under a small controller, and how the first two are trained."""

    capabilities = ModelCapabilities("world_model", needs="pictures", recurrent=True)

    vision: Literal["dense", "conv"]
    frame_size: Annotated[Count, Le(256)]
    grey: bool
    encoder_width: Width
    latent: Width
    memory: Annotated[Natural, MultipleOf(16), Le(4096)]
    mixtures: Annotated[Count, Le(64)]
    hidden: Widths
    frames: Count
    refit_at: list[Count]
    exploration: NonNegative
    vision_updates: Count
    memory_updates: Natural
    learning_rate: Positive
    kl_weight: NonNegative
    pretrained: str | None
    action_repeat: Annotated[Count, Le(100)]
    reward_weight: NonNegative
    slow_weight: NonNegative
    initial_biases: list[float] | None
    output_directions: list[list[float]] | None
    ignore_still_pixels: bool
    weigh_pixels_alike: bool
    dream: bool
    temperature: Annotated[float, Ge(0.001), Le(100)]
    dream_generations: Count
    dream_length: Count | None
    exploration_smoothing: Share
    whiten_search: bool

    @property
    def mode(self) -> str | None:
        return "dream" if self.dream else None
