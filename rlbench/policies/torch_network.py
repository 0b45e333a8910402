"""A population of torch modules, evaluated in one batch: the `cnn` and the user's own."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import torch
from gymnasium import Space
from torch import nn

from rlbench import seeding, usercode
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError
from rlbench.policies.architecture import Architecture, sizes
from rlbench.policies.settings import CNNSettings, TorchSettings
from rlbench.policies.specs import NetworkSpec

POLICY_SEED = 0  # of what a module draws beside its parameters


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch initialises from its global generator: lend it a seed, then put it back as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def export_weights(module: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    """A copy of a module's weights, as a policy holds them."""
    return {prefix + name: t.cpu().numpy().copy() for name, t in module.state_dict().items()}


def load_weights(module: nn.Module, arrays: dict[str, np.ndarray], prefix: str = "") -> None:
    names = module.state_dict()
    module.load_state_dict({name: torch.tensor(arrays[prefix + name]) for name in names})


class ConvEncoder(nn.Module):
    """From flattened images, of a `spaces.image_shape`, to flat features.

    Each convolution halves an image larger than 8 pixels a side, and keeps a smaller one.
    """

    def __init__(self, shape: list[int], channels: list[int]) -> None:
        super().__init__()
        planes, height, width, depth = self.shape = shape if len(shape) == 4 else [1, *shape, 1][:4]
        layers: list[nn.Module] = []
        for before, after in itertools.pairwise([planes * depth, *channels]):
            stride = 2 if min(height, width) > 8 else 1
            layers += [nn.Conv2d(before, after, 3, stride, padding=1), nn.ReLU()]
            height, width = -(-height // stride), -(-width // stride)
        self.layers = nn.Sequential(*layers)
        self.features = height * width * channels[-1]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        images = pixels.reshape(-1, *self.shape).movedim(1, 3).flatten(3).permute(0, 3, 1, 2)
        features: torch.Tensor = self.layers(images)
        return features.reshape(*pixels.shape[:-1], self.features)


class MixedEncoder(nn.Module):
    """Each image of a Dict through convolutions of its own, and the other inputs as they are."""

    def __init__(self, inputs: int, images: list[Any], channels: list[int]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(ConvEncoder(shape, channels) for _, shape in images)
        edges = [0, *(edge for at, shape in images for edge in (at, at + math.prod(shape))), inputs]
        self.sizes = np.diff(edges).tolist()  # of what lies between images, and of those, in turn
        self.features = sum(self.sizes[::2]) + sum(cast(Any, e).features for e in self.encoders)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        parts = list(inputs.split(self.sizes, dim=-1))
        parts[1::2] = [own(x) for own, x in zip(self.encoders, parts[1::2], strict=True)]
        return torch.cat([part for part in parts if part.shape[-1]], dim=-1)


def image_spec(space: Space[Any], channels: list[int]) -> Any:
    """The keys of a `NetworkSpec` that say how its convolutions read a space."""
    if shape := spaces.image_shape(space):
        return {"shape": shape, "channels": channels}
    return {"images": [list(image) for image in spaces.images(space)], "channels": channels}


def build_encoder(spec: NetworkSpec) -> ConvEncoder | MixedEncoder:
    if "images" in spec:
        return MixedEncoder(spec["inputs"], spec["images"], spec["channels"])
    return ConvEncoder(spec["shape"], spec["channels"])


def perceptron(widths: list[int], activation: str = "relu") -> nn.Sequential:
    """Linear layers with the activation between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU() if activation == "relu" else nn.Tanh()]
    return nn.Sequential(*layers[:-1])


def build_module(spec: NetworkSpec, seed: int) -> nn.Module:
    with seeded(seed):
        if spec["type"] == "cnn":
            encoder = build_encoder(spec)
            widths = [encoder.features, *spec["hidden"], spec["outputs"]]
            return nn.Sequential(encoder, perceptron(widths, spec["activation"]))
        factory = usercode.locate(spec["target"], "model._target_")
        offered = {"inputs": spec["inputs"], "outputs": spec["outputs"], "shape": spec["shape"]}
        usercode.check_arguments(factory, spec["kwargs"], "model", offered)
        module = factory(**usercode.accepted(factory, offered) | spec["kwargs"])
    if not isinstance(module, nn.Module):
        raise InputError(f"model._target_: {spec['target']} does not make a torch.nn.Module.")
    return module.eval()


def build_trainable(spec: NetworkSpec, seed: int) -> nn.Module:
    """With this seed's parameters. Any random buffers are a policy's, which stores none."""
    module, drawn = build_module(spec, POLICY_SEED), build_module(spec, seed)
    for own, parameter in zip(module.parameters(), drawn.parameters(), strict=True):
        own.data = parameter.data
    return module


def initial_parameters(spec: NetworkSpec, seed: int) -> np.ndarray:
    module = build_module(spec, seed)
    if not list(module.parameters()):
        raise InputError(f"model._target_: {spec['target']} has no parameters to train.")
    with torch.no_grad():
        shape = getattr(module(torch.zeros(2, spec["inputs"])), "shape", None)
    if shape != (2, spec["outputs"]):
        raise InputError(
            f"model._target_: the module must turn a (batch, {spec['inputs']}) tensor into "
            f"(batch, {spec['outputs']}), and for a batch of 2 it gave {shape}."
        )
    return nn.utils.parameters_to_vector(module.parameters()).detach().double().numpy()


class ModuleArchitecture(Architecture):
    """A network that is a torch module, and starts from the weights that torch gives it."""

    def size(self) -> int:
        return len(self.initial(0))

    def initial(self, seed: int) -> np.ndarray:
        return initial_parameters(self.network, seeding.derive(seed, "weights"))


def cnn(model: CNNSettings, info: EnvInfo) -> Architecture:
    inputs, outputs = sizes(info)
    spec = NetworkSpec(inputs=inputs, outputs=outputs, type="cnn")
    spec |= image_spec(info.observation_space, model.channels)
    return ModuleArchitecture(spec | {"hidden": model.hidden, "activation": model.activation})


def users_module(model: TorchSettings, info: EnvInfo) -> Architecture:
    (inputs, outputs), shape = sizes(info), list(info.observation_space.shape or ())
    return ModuleArchitecture(
        NetworkSpec(
            inputs=inputs,
            outputs=outputs,
            type="torch",
            target=model.target,
            kwargs=model.kwargs,
            shape=shape,
        )
    )


class TorchNetwork:
    """A population of one module, with a row of `parameters` for each member."""

    bounded = False

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        self.module, parameters = build_module(spec, POLICY_SEED), arrays["parameters"]
        named = dict(self.module.named_parameters())
        blocks = torch.tensor(parameters).split([p.numel() for p in named.values()], dim=1)
        self.parameters = {
            name: block.reshape(-1, *parameter.shape)
            for (name, parameter), block in zip(named.items(), blocks, strict=True)
        }
        self.alone = len(parameters) == 1  # One member needs no vmap, which is slow to call.
        if self.alone:
            nn.utils.vector_to_parameters(torch.tensor(parameters[0]), self.module.parameters())
        self.forward = torch.vmap(lambda p, x: torch.func.functional_call(self.module, p, (x,)))

    def start(self, members: np.ndarray) -> None:
        self.members, self.live = members, -1

    def restart(self, lanes: np.ndarray) -> None:
        """A module keeps no state."""

    def memory(self) -> dict[str, np.ndarray]:
        return {}

    @torch.no_grad()
    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        outputs: np.ndarray
        if self.alone:
            outputs = self.module(torch.tensor(inputs)).numpy()
            return outputs
        if len(lanes) != self.live:  # lay the rows out as (members still playing, their lanes)
            self.live, members = len(lanes), self.members[lanes]
            playing, first, self.row = np.unique(members, return_index=True, return_inverse=True)
            self.column = np.arange(len(lanes)) - first[self.row]
            self.playing = {name: block[playing] for name, block in self.parameters.items()}
            self.grid = np.zeros((len(playing), self.column.max() + 1, inputs.shape[1]), np.float32)
        self.grid[self.row, self.column] = inputs
        outputs = self.forward(self.playing, torch.from_numpy(self.grid)).numpy()
        return outputs[self.row, self.column]
