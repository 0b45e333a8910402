"""The descriptions of networks that policy files store. Their keys never change."""

from typing import Any, Literal, NotRequired, Required, TypedDict

Pooling = Literal["sum", "mean", "attention", "concat"]


class NetworkSpec(TypedDict, total=False):
    """A network from flat inputs to outputs. Each type has only the keys that it needs."""

    type: Required[Literal["mlp", "rnn", "hebbian", "cnn", "torch", "genome"]]
    inputs: Required[int]
    outputs: Required[int]
    hidden: list[int]  # layer widths
    activation: str
    plasticity: float  # scales the changes of a Hebbian network's weights
    shape: list[int]  # of an observation, for cnn and torch
    images: list[Any]  # in place of a cnn's shape, for a Dict: each image's first input and shape
    channels: list[int]  # of a cnn's convolutions
    kernels: list[int]  # their sides, with no padding. Without the key, 3 with a padding of 1
    strides: list[int]  # Without the key, 2 while the image is larger than 8 pixels a side
    target: str  # the user's module,
    kwargs: dict[str, Any]  # and its arguments
    search_frozen: bool  # With the key, its frozen parameters are in the vector, and no buffers
    recurrent: bool  # whether a genome may have cycles
    positive_outputs: bool  # whether a genome's outputs lie in [0, 1]


class WorldModelSpec(TypedDict):
    """Vision, memory and controller. Most keys are those of conf/model/world_model.yaml."""

    vision: Literal["dense", "conv"]
    frame_size: int
    grey: bool
    encoder_width: int
    latent: int
    memory: int
    mixtures: int
    channels: int  # of a reduced frame
    action_repeat: int
    action_size: int
    controller: NetworkSpec


class TeamSpec(TypedDict):
    """Agents and their channel. Most keys are those of conf/algo/commdqn.yaml."""

    message: Literal["none", "learned", "q_values", "discrete"]
    message_size: int
    delay: int
    dru_sigma: float | None
    delivery: float
    pooling: Pooling
    gate: bool
    shared: bool
    memory: int
    actor: bool
    agents: list[str]
    inputs: int  # of the agent that has most,
    actions: int  # and likewise
    hidden: list[int]
    activation: str
    channels: list[int] | None  # of the convolutions, for images
    shape: list[int] | None
    kernels: NotRequired[list[int]]  # as in a `NetworkSpec`,
    strides: NotRequired[list[int]]  # and likewise
    state_value: NotRequired[bool]  # one value of the state, in place of one for each action
    continuous: NotRequired[bool]  # the actor's outputs are the actions, before their tanh
