"""From the `model` settings to the modules of an actor and its critics, and back to a policy."""

import math
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.modules import Elman, Encoded, Initialiser, Perceptron
from rlbench.algos.start import network_start
from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies import torch_network
from rlbench.policies.policy import PolicyData
from rlbench.policies.specs import NetworkSpec

CRITIC_CHANNELS = [16, 32, 32]  # on images, beside the user's own module


class Model:
    """The policy's network. A learner may give it `extra` outputs, which the policy leaves out."""

    def __init__(self, setup: Setup, extra: int = 0) -> None:
        self.setup = setup
        self.base, start = network_start(setup)
        self.spec: NetworkSpec = self.base.spec["network"]
        self.saved = start.astype(np.float32) if setup.model.init_from else None
        self.wide = cast(NetworkSpec, self.spec | {"outputs": self.spec["outputs"] + extra})
        self.wide_spec = self.base.spec | {"network": self.wide}  # of a `wide_policy`
        self._kept = self._own_places() if extra else slice(None)

    def actor(self, draw: Initialiser) -> nn.Module:
        """Return the acting network, with the weights of `model.init_from` if there are any."""
        module = self._build(self.wide, draw)
        if self.saved is not None:
            weights = _flat(module)
            weights[self._kept] = torch.from_numpy(self.saved)
            nn.utils.vector_to_parameters(weights, module.parameters())
            for name, buffer in module.named_buffers():
                saved = self.base.arrays[torch_network.BUFFERS + name]
                buffer[_corner(saved.shape)] = torch.tensor(saved)
        return module

    def critic(
        self, hidden: list[int] | None, actions: int, outputs: int, draw: Initialiser, number: int
    ) -> nn.Module:
        """Return a critic, which has convolutions or a memory if the actor has."""
        spec = self.spec
        space = self.setup.info.observation_space
        layers = [*(spec["hidden"] if hidden is None else hidden), outputs]
        activation = spec.get("activation", "relu")
        if spec["type"] == "rnn":
            return Elman([spec["inputs"], *layers], draw)
        if spec["type"] == "mlp" or not spaces.images(space):
            return Perceptron([spec["inputs"] + actions, *layers], activation, draw)
        seen = torch_network.image_spec(space, spec.get("channels", CRITIC_CHANNELS))
        with torch_network.seeded(seeding.derive(self.setup.seed, "critic", number)):
            encoder = torch_network.build_encoder(cast(NetworkSpec, spec | seen))
        _keep_scale(encoder)
        return Encoded(encoder, Perceptron([encoder.features + actions, *layers], activation, draw))

    def policy(self, weights: np.ndarray, buffers: dict[str, np.ndarray]) -> PolicyData:
        """Return the policy of an actor, without its extra outputs or a normaliser of its own."""
        kept = {
            name: np.array(buffers[name][_corner(own.shape)])
            for name, own in self.base.arrays.items()
            if name.startswith(torch_network.BUFFERS)
        }
        return self.base.holding(parameters=weights[self._kept][None], **kept)

    def wide_policy(self, weights: np.ndarray, buffers: dict[str, np.ndarray]) -> PolicyData:
        """Return the policy of an actor, with its extra outputs but without a normaliser."""
        return PolicyData(self.wide_spec, {"parameters": weights[None]} | buffers)

    def _build(self, spec: NetworkSpec, draw: Initialiser) -> nn.Module:
        if spec["type"] in ("cnn", "torch"):
            module = torch_network.build_trainable(spec, seeding.derive(self.setup.seed, "weights"))
            if spec["type"] == "cnn":
                _keep_scale(module)
            return module
        widths = [spec["inputs"], *spec["hidden"], spec["outputs"]]
        if spec["type"] == "rnn":
            return Elman(widths, draw)
        return Perceptron(widths, spec["activation"], draw)

    def _own_places(self) -> Any:
        """Return where the policy's weights lie among the wide network's."""
        narrow, wide = (self._build(spec, _zeros) for spec in (self.spec, self.wide))
        places = []
        start = 0
        for own, whole in zip(narrow.parameters(), wide.parameters(), strict=False):
            numbers = np.arange(start, start := start + whole.numel()).reshape(whole.shape)
            places.append(numbers[_corner(own.shape)].ravel())
        kept = np.concatenate(places)
        if self.spec["type"] == "torch" and not self._narrows(narrow, wide, kept):
            raise InputError(
                f"model._target_: this algorithm needs {self.wide['outputs']} outputs while it "
                "learns. The module must take an argument `outputs`, and use it only as the size "
                "of a last linear layer."
            )
        return kept

    def _narrows(self, narrow: nn.Module, wide: nn.Module, kept: np.ndarray) -> bool:
        """Return whether the user's module, with those weights, has the wide one's outputs."""
        if len(kept) != len(_flat(narrow)):
            return False
        nn.utils.vector_to_parameters(_flat(wide)[kept], narrow.parameters())
        inputs = torch.linspace(0, 1, 2 * self.spec["inputs"]).reshape(2, -1)
        own = narrow(inputs)
        whole = wide(inputs)
        sized = whole.shape[1] == self.wide["outputs"]
        return sized and torch.allclose(own, whole[:, : own.shape[1]], atol=1e-4)


@torch.no_grad()
def _keep_scale(module: nn.Module) -> None:
    """Turn torch's first weights of each convolution into those of He et al. (2015).

    Torch's own shrink a signal in every layer, and their biases outweigh a small, rare shape.
    """
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            layer.weight *= math.sqrt(6)
            layer.bias.zero_()


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """Return the index of an array of this shape within a larger one: first along every axis."""
    return tuple(map(slice, shape))


def _flat(module: nn.Module) -> torch.Tensor:
    return nn.utils.parameters_to_vector(module.parameters()).detach()


def _zeros(inputs: int, outputs: int, _: bool) -> np.ndarray:
    return np.zeros((inputs + 1, outputs))
