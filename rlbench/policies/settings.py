"""The `model` group."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Le, MaxLen, MinLen, MultipleOf
from gymnasium.spaces import flatdim

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError, MismatchError
from rlbench.policies import mlp
from rlbench.policies.actions import ActionMap
from rlbench.settings import Count, Natural, NonNegative, Positive, Schema, Width

Widths = Annotated[list[Width], MaxLen(32)]


def require_images(name: str, info: EnvInfo) -> None:
    space: Any = info.observation_space
    for part in space.values() if info.agents else [space]:
        if not spaces.is_image(part):
            raise MismatchError(
                f"model: {name} needs images (uint8, height x width x channels), and the "
                f"environment gives {part}. Use model=mlp."
            )


@dataclass(frozen=True)
class Model(Schema):
    name: str
    init_from: str | None


@dataclass(frozen=True)
class NetworkSettings(Model):
    """A model whose parameters are one flat vector."""

    def details(self, info: EnvInfo) -> dict[str, Any]:
        return {"type": "mlp", "hidden": [], "activation": "tanh"}

    def describe(self, info: EnvInfo) -> dict[str, Any]:
        inputs, outputs = flatdim(info.observation_space), ActionMap(info.action_space).size
        return {"inputs": inputs, "outputs": outputs, **self.details(info)}

    def size(self, info: EnvInfo) -> int:
        return sum(rows * columns for rows, columns in mlp.layer_shapes(self.describe(info)))

    def initial(self, info: EnvInfo, seed: int) -> np.ndarray:
        return mlp.initial_parameters(self.describe(info), seeding.generator(seed, "weights"))


@dataclass(frozen=True)
class MLPSettings(NetworkSettings):
    hidden: Widths
    activation: Literal["tanh", "relu"]

    def details(self, info: EnvInfo) -> dict[str, Any]:
        return {"type": "mlp", "hidden": self.hidden, "activation": self.activation}


@dataclass(frozen=True)
class RNNSettings(NetworkSettings):
    hidden: Annotated[Widths, MinLen(1)]

    def details(self, info: EnvInfo) -> dict[str, Any]:
        return {"type": "rnn", "hidden": self.hidden, "activation": "tanh"}


@dataclass(frozen=True)
class ModuleSettings(NetworkSettings):
    """A model that is a torch module."""

    def size(self, info: EnvInfo) -> int:
        return len(self.initial(info, 0))

    def initial(self, info: EnvInfo, seed: int) -> np.ndarray:
        from rlbench.policies import torch_network

        return torch_network.initial_parameters(
            self.describe(info), seeding.derive(seed, "weights")
        )


@dataclass(frozen=True)
class CNNSettings(ModuleSettings):
    channels: Annotated[Widths, MinLen(1)]
    hidden: Widths
    activation: Literal["tanh", "relu"]

    def details(self, info: EnvInfo) -> dict[str, Any]:
        require_images(self.name, info)
        layers = {"channels": self.channels, "hidden": self.hidden, "activation": self.activation}
        return {"type": "cnn", "shape": list(info.observation_space.shape or ()), **layers}


@dataclass(frozen=True)
class TorchSettings(ModuleSettings):
    target: str
    kwargs: dict[str, Any]

    def details(self, info: EnvInfo) -> dict[str, Any]:
        shape = list(info.observation_space.shape or ())
        return {"type": "torch", "target": self.target, "kwargs": self.kwargs, "shape": shape}


@dataclass(frozen=True)
class WorldModelSettings(Model):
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
    action_repeat: Annotated[Count, Le(100)] = 1
    reward_weight: NonNegative = 0.0
    slow_weight: NonNegative = 0.0
    initial_biases: list[float] | None = None
    output_directions: list[list[float]] | None = None
    ignore_still_pixels: bool = False

    def describe(self, info: EnvInfo) -> dict[str, Any]:
        from rlbench.envs.batch import View
        from rlbench.policies.frames import channels

        require_images(self.name, info)
        if self.vision == "conv" and self.frame_size != 64:
            raise InputError("model.frame_size: the convolutional VAE takes 64x64 frames.")
        outputs = ActionMap(info.action_space).size
        if self.initial_biases and len(self.initial_biases) != outputs:
            raise InputError(
                f"model.initial_biases: the controller has {outputs} outputs, and this lists "
                f"{len(self.initial_biases)}. Give one for each, or null."
            )
        directions = self.output_directions or []
        if len(directions) > outputs or any(len(row) != outputs for row in directions):
            raise InputError(
                f"model.output_directions: the controller has {outputs} outputs. Give at most "
                f"{outputs} lists of {outputs} numbers each, or null."
            )
        shared = ("vision", "frame_size", "grey", "encoder_width", "latent", "memory", "mixtures")
        view = View(self.frame_size, self.grey)
        return {name: getattr(self, name) for name in shared} | {
            "channels": channels(info.observation_space.shape or (), view),
            "action_repeat": self.action_repeat,
            "action_size": flatdim(info.action_space),
            "controller": {
                "type": "mlp",
                "inputs": self.latent + self.memory,
                "hidden": self.hidden,
                "activation": "tanh",
                "outputs": outputs,
            },
        }

    def size(self, info: EnvInfo) -> int:
        shapes = mlp.layer_shapes(self.describe(info)["controller"])
        return sum(rows * columns for rows, columns in shapes)

    def initial(self, info: EnvInfo, seed: int) -> np.ndarray:
        controller = self.describe(info)["controller"]
        parameters = mlp.initial_parameters(controller, seeding.generator(seed, "weights"))
        if self.initial_biases:
            parameters[-controller["outputs"] :] = self.initial_biases
        return parameters
