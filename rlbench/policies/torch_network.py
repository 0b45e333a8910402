"""A population of torch modules, evaluated in one batch: the `cnn` and the user's own."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from torch import nn

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError
from rlbench.policies.architecture import Architecture, sizes
from rlbench.policies.settings import CNNSettings, TorchSettings
from rlbench.policies.specs import NetworkSpec
from rlbench.usercode import arguments, lookup

POLICY_SEED = 0  # of what a module draws beside its parameters
BUFFERS = "buffers/"  # In a policy's arrays, this comes before the name of each buffer.


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch initialises from its global generator: lend it a seed, then put it back as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def export_weights(module: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    """Return a copy of a module's weights, as a policy holds them."""
    return {prefix + name: t.cpu().numpy().copy() for name, t in module.state_dict().items()}


def load_weights(module: nn.Module, arrays: dict[str, np.ndarray], prefix: str = "") -> None:
    """Set a module's weights to those that `export_weights` gave."""
    names = module.state_dict()
    module.load_state_dict({name: torch.tensor(arrays[prefix + name]) for name in names})


def buffers_of(module: nn.Module) -> dict[str, np.ndarray]:
    """Return a copy of what a module holds beside its parameters, as a policy's arrays."""
    named = module.named_buffers(remove_duplicate=False)
    return {BUFFERS + name: buffer.numpy(force=True).copy() for name, buffer in named}


@torch.no_grad()
def load_buffers(module: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    """Set those of a module's buffers that are among a policy's arrays."""
    for name, buffer in module.named_buffers():
        if BUFFERS + name in arrays:
            buffer.copy_(torch.tensor(arrays[BUFFERS + name]))


class ConvEncoder(nn.Module):
    """From flattened images, of a `spaces.image_shape`, to flat features.

    Convolutions with `kernels` have no padding, and the others are 3 x 3 with a padding of 1.
    Without `strides`, each halves an image larger than 8 pixels a side, and keeps a smaller one.
    """

    def __init__(
        self,
        shape: list[int],
        channels: list[int],
        kernels: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        for key, given in (("kernels", kernels), ("strides", strides)):
            if given is not None and len(given) != len(channels):
                raise InputError(
                    f"model.{key}: has {len(given)} entries, and model.channels has "
                    f"{len(channels)}. Give one of each for every convolution."
                )
        self.shape = shape if len(shape) == 4 else [1, *shape, 1][:4]
        planes, height, width, depth = self.shape
        padding = 0 if kernels else 1
        layers: list[nn.Module] = []
        for i, (before, after) in enumerate(itertools.pairwise([planes * depth, *channels])):
            side = min(height, width)
            kernel = kernels[i] if kernels else 3
            stride = strides[i] if strides else 2 if side > spaces.LARGEST_GRID else 1
            if kernel > side + 2 * padding:
                raise InputError(
                    f"model.kernels: convolution {i + 1} has a kernel of {kernel}, and its image "
                    f"is {height} x {width}. Use smaller kernels or strides, or fewer of them."
                )
            layers += [nn.Conv2d(before, after, kernel, stride, padding), nn.ReLU(inplace=True)]
            height = (height + 2 * padding - kernel) // stride + 1
            width = (width + 2 * padding - kernel) // stride + 1
        self.layers = nn.Sequential(*layers)
        self.features = height * width * channels[-1]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        # Channels go last in memory, where a CPU's convolutions take 40% less time.
        images = pixels.reshape(-1, *self.shape).movedim(1, 3).flatten(3).contiguous()
        features: torch.Tensor = self.layers(images.permute(0, 3, 1, 2))
        return features.reshape(*pixels.shape[:-1], self.features)


class MixedEncoder(nn.Module):
    """Each image of a Dict through convolutions of its own, and the other inputs as they are."""

    def __init__(self, inputs: int, starts: list[int], encoders: list[ConvEncoder]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        edges = [0]
        for start, encoder in zip(starts, encoders, strict=True):
            edges += [start, start + math.prod(encoder.shape)]
        # The sizes of what lies between images, and of the images, in turn.
        self.sizes: list[int] = np.diff([*edges, inputs]).tolist()
        self.features = sum(self.sizes[::2]) + sum(encoder.features for encoder in encoders)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        parts = list(inputs.split(self.sizes, dim=-1))
        images = zip(self.encoders, parts[1::2], strict=True)
        parts[1::2] = [encoder(image) for encoder, image in images]
        return torch.cat([part for part in parts if part.shape[-1]], dim=-1)


def image_spec(space: Space[Any], channels: list[int]) -> Any:
    """Return the keys of a `NetworkSpec` that say how its convolutions read a space."""
    if shape := spaces.image_shape(space):
        return {"shape": shape, "channels": channels}
    return {"images": [list(image) for image in spaces.images(space)], "channels": channels}


def build_encoder(spec: NetworkSpec) -> ConvEncoder | MixedEncoder:
    """Return the convolutions of a network, with weights from torch's global generator."""

    def encoder(shape: list[int]) -> ConvEncoder:
        return ConvEncoder(shape, spec["channels"], spec.get("kernels"), spec.get("strides"))

    if "images" not in spec:
        return encoder(spec["shape"])
    starts = [start for start, _ in spec["images"]]
    return MixedEncoder(spec["inputs"], starts, [encoder(shape) for _, shape in spec["images"]])


def perceptron(widths: list[int], activation: str = "relu") -> nn.Sequential:
    """Return linear layers with the activation between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU() if activation == "relu" else nn.Tanh()]
    return nn.Sequential(*layers[:-1])


def build_module(spec: NetworkSpec, seed: int) -> nn.Module:
    """Return the module just as its constructor makes it, in evaluation mode."""
    with seeded(seed):
        if spec["type"] == "cnn":
            encoder = build_encoder(spec)
            widths = [encoder.features, *spec["hidden"], spec["outputs"]]
            return nn.Sequential(encoder, perceptron(widths, spec["activation"])).eval()
        factory = lookup.locate(spec["target"], "model._target_")
        if lookup.accepted(factory, {"search_frozen": None}):
            raise InputError(
                f"model.search_frozen: is rlbench's own key, so it cannot reach {spec['target']}. "
                "Give that argument another name."
            )
        offered = {"inputs": spec["inputs"], "outputs": spec["outputs"], "shape": spec["shape"]}
        lookup.check_arguments(factory, spec["kwargs"], "model", offered)
        module = factory(**lookup.accepted(factory, offered) | arguments.decode(spec["kwargs"]))
    if not isinstance(module, nn.Module):
        raise InputError(f"model._target_: {spec['target']} does not make a torch.nn.Module.")
    return module.eval()


def build_trainable(spec: NetworkSpec, seed: int) -> nn.Module:
    """Return the module with this seed's parameters, of which the frozen ones have become buffers.

    So its `parameters()` are exactly those that an algorithm may change. With `search_frozen` they
    stay parameters, which a search changes and a gradient does not.
    """
    module = build_module(spec, POLICY_SEED)
    for own, drawn in zip(module.parameters(), build_module(spec, seed).parameters(), strict=True):
        own.data = drawn.data
    if not spec.get("search_frozen"):
        _make_buffers(module, lambda _, parameter: not parameter.requires_grad)
    return module


def build_stored(spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> nn.Module:
    """Return the module of a policy, with its buffers and its first member's parameters."""
    module = build_module(spec, POLICY_SEED)
    _make_buffers(module, lambda name, _: BUFFERS + name in arrays)
    load_buffers(module, arrays)
    nn.utils.vector_to_parameters(torch.tensor(arrays["parameters"][0]), module.parameters())
    return module


def _make_buffers(module: nn.Module, is_fixed: Callable[[str, nn.Parameter], bool]) -> None:
    for name, parameter in list(module.named_parameters(remove_duplicate=False)):
        if is_fixed(name, parameter):
            path, _, attribute = name.rpartition(".")
            layer = module.get_submodule(path)
            delattr(layer, attribute)
            layer.register_buffer(attribute, parameter.detach())


def initial_parameters(spec: NetworkSpec, seed: int) -> np.ndarray:
    """Return the first values of what can be trained, or refuse a module that cannot act."""
    module = build_trainable(spec, seed)
    if not list(module.parameters()):
        raise InputError(
            f"model._target_: {spec['target']} has no parameters to train. If they are frozen, "
            "model.search_frozen=true lets evolution search them."
        )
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

    def buffers(self, seed: int) -> dict[str, np.ndarray]:
        return buffers_of(build_trainable(self.network, seeding.derive(seed, "weights")))

    def taken_from(
        self, saved: NetworkSpec, arrays: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        source = _tensors_of(build_stored(saved, arrays))
        module = build_trainable(self.network, POLICY_SEED)
        for name, own in _tensors_of(module).items():
            own.detach().copy_(source[name].detach()[tuple(map(slice, own.shape))])
        parameters = nn.utils.parameters_to_vector(module.parameters())
        return parameters.numpy(force=True), buffers_of(module)


def _tensors_of(module: nn.Module) -> dict[str, torch.Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def cnn(model: CNNSettings, info: EnvInfo) -> Architecture:
    """Return convolutions over an environment's images, and a perceptron after them."""
    inputs, outputs = sizes(info)
    spec = NetworkSpec(inputs=inputs, outputs=outputs, type="cnn")
    spec |= image_spec(info.observation_space, model.channels)
    if model.kernels is not None:
        spec["kernels"] = model.kernels
    if model.strides is not None:
        spec["strides"] = model.strides
    return ModuleArchitecture(spec | {"hidden": model.hidden, "activation": model.activation})


def users_module(model: TorchSettings, info: EnvInfo) -> Architecture:
    """Return the network of `model._target_`."""
    inputs, outputs = sizes(info)
    shape = list(info.observation_space.shape or ())
    spec = NetworkSpec(
        inputs=inputs,
        outputs=outputs,
        type="torch",
        target=model.target,
        kwargs=model.kwargs,
        shape=shape,
    )
    if model.search_frozen:
        spec["search_frozen"] = True
    return ModuleArchitecture(spec)


class TorchNetwork:
    """A population of one module, with a row of `parameters` for each member."""

    bounded = False

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        self.module = build_stored(spec, arrays)
        self.alone = len(arrays["parameters"]) == 1  # One member needs no vmap, which is slow.
        if self.alone:
            return
        named = dict(self.module.named_parameters())
        sizes = [parameter.numel() for parameter in named.values()]
        blocks = torch.tensor(arrays["parameters"]).split(sizes, dim=1)
        self.parameters = {
            name: block.reshape(-1, *parameter.shape)
            for (name, parameter), block in zip(named.items(), blocks, strict=True)
        }
        self.forward = torch.vmap(lambda p, x: torch.func.functional_call(self.module, p, (x,)))

    def start(self, members: np.ndarray) -> None:
        self.members = members
        self.lanes = np.arange(0)  # those for which the grid is laid out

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
        if not np.array_equal(lanes, self.lanes):
            self._lay_out(lanes, inputs.shape[1])
        self.grid[self.row, self.column] = inputs
        outputs = self.forward(self.playing, torch.from_numpy(self.grid)).numpy()
        return outputs[self.row, self.column]

    def _lay_out(self, lanes: np.ndarray, inputs: int) -> None:
        """Make a grid with a row for each member that still plays, and a column for each lane."""
        self.lanes = lanes.copy()
        members = self.members[lanes]
        playing, first, self.row = np.unique(members, return_index=True, return_inverse=True)
        self.column = np.arange(len(lanes)) - first[self.row]
        self.playing = {name: block[playing] for name, block in self.parameters.items()}
        self.grid = np.zeros((len(playing), self.column.max() + 1, inputs), np.float32)
