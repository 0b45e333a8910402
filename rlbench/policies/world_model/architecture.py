"""A world model fitted to an environment. Only its controller's parameters are searched."""

from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import flatdim

from rlbench.envs.batch import EnvInfo, View
from rlbench.errors import InputError
from rlbench.policies.actions import ActionMap
from rlbench.policies.architecture import Architecture, dense
from rlbench.policies.settings import WorldModelSettings
from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.world_model.frames import channels


@dataclass(frozen=True)
class WorldModelArchitecture(Architecture):
    """The controller as `network`, and the whole model as `spec`."""

    spec: WorldModelSpec
    initial_biases: list[float] | None

    def initial(self, seed: int) -> np.ndarray:
        parameters = super().initial(seed)
        if self.initial_biases:
            parameters[-len(self.initial_biases) :] = self.initial_biases
        return parameters


def world_model(model: WorldModelSettings, info: EnvInfo) -> WorldModelArchitecture:
    """Return a world model for an environment's frames and actions."""
    outputs = ActionMap(info.action_space).size
    view = View(model.frame_size, model.grey)
    _check(model, outputs)
    controller = dense("mlp", model.latent + model.memory, outputs, model.hidden).network
    spec = WorldModelSpec(
        vision=model.vision,
        frame_size=model.frame_size,
        grey=model.grey,
        encoder_width=model.encoder_width,
        latent=model.latent,
        memory=model.memory,
        mixtures=model.mixtures,
        channels=channels(info.observation_space.shape or (), view),
        action_repeat=model.action_repeat,
        action_size=flatdim(info.action_space),
        controller=controller,
    )
    return WorldModelArchitecture(controller, spec, model.initial_biases)


def _check(model: WorldModelSettings, outputs: int) -> None:
    if model.vision == "conv" and model.frame_size != 64:
        raise InputError("model.frame_size: the convolutional VAE takes 64x64 frames.")
    if model.initial_biases and len(model.initial_biases) != outputs:
        raise InputError(
            f"model.initial_biases: the controller has {outputs} outputs, and this lists "
            f"{len(model.initial_biases)}. Give one for each, or null."
        )
    directions = model.output_directions or []
    if len(directions) > outputs or any(len(row) != outputs for row in directions):
        raise InputError(
            f"model.output_directions: the controller has {outputs} outputs. Give at most "
            f"{outputs} lists of {outputs} numbers each, or null."
        )
