"""A learner's torch modules, with all their weights and optimiser state in one flat vector.

So an Adam step or a target update is one operation whatever the depth, an actor travels to workers
as a slice, Hogwild can share it all, and the compiled update works on the same memory.
"""

import contextlib
import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.algos.gradient.modules import Free, Perceptron
from rlbench.algos.gradient.normalised import NormalisedPerceptron
from rlbench.errors import InputError
from rlbench.kernels.backprop import Backprop
from rlbench.kernels.batch_norm import NormalisedArrays
from rlbench.kernels.optimisers import BETA1, BETA2, EPSILON, AdamArrays, adam_step, move_towards
from rlbench.policies.torch_network import buffers_of


class Adam:
    """Adam (Kingma and Ba 2015) for parameters that lie side by side in memory."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.parameters = list(parameters)
        self.size = _size(self.parameters)

    def work_in(self, weights: Tensor, gradient: Tensor, state: Tensor) -> None:
        """Make the parameters views of `weights`. `state` is both moments, and the step count."""
        self.weights = weights
        self.gradient = gradient
        self.state = state
        self._gradients = _views(gradient, self.parameters)
        for parameter, view in zip(self.parameters, _views(weights, self.parameters), strict=True):
            parameter.data = view
        for parameter, view in zip(self.parameters, self._gradients, strict=True):
            parameter.grad = view
        self.arrays = None
        if weights.is_cpu:
            self.arrays = AdamArrays(weights.numpy(), gradient.numpy(), state.numpy())
        self.quick_weights = _quick(weights)
        self.quick_gradient = _quick(gradient)
        self._quick_state = _quick(state)

    @property
    def steps(self) -> int:
        return int(self._quick_state[-1])

    def gradient_norm(self) -> float:
        return _norm(self.quick_gradient)

    def recent_gradient_norm(self) -> float:
        """Return the root mean square of the gradient's length, over the last thousand steps or so.

        The second moment holds it already, so it costs an update nothing.
        """
        squares = float(self._quick_state[self.size : -1].sum())
        return math.sqrt(squares / (1 - BETA2 ** max(self.steps, 1)))

    def step(self, rate: float, beta1: float = BETA1) -> None:
        """Move the weights against `gradient`."""
        if self.arrays:
            adam_step(self.arrays, rate, beta1)
            return
        first, second, count = self.state.split([self.size, self.size, 1])
        steps = count.add_(1).item()
        first.lerp_(self.gradient, 1 - beta1)
        second.lerp_(self.gradient.square(), 1 - BETA2)
        spread = (second / (1 - BETA2**steps)).sqrt_().add_(EPSILON)
        self.weights.addcdiv_(first, spread, value=-rate / (1 - beta1**steps))


def differentiate(loss: Tensor, adams: Sequence[Adam]) -> list[Adam]:
    """Set each Adam's gradient to that of a loss, and return those that the loss depends on."""
    places = [
        (adam, parameter, view)
        for adam in adams
        for parameter, view in zip(adam.parameters, adam._gradients, strict=True)
        if parameter.requires_grad
    ]
    if not places:
        return []
    parameters = [parameter for _, parameter, _ in places]
    gradients = torch.autograd.grad(loss, parameters, allow_unused=True)
    reached = set()
    for (adam, _, view), gradient in zip(places, gradients, strict=True):
        if gradient is None:
            view.zero_()
        else:
            view.copy_(gradient)
            reached.add(adam)
    return [adam for adam in adams if adam in reached]


class FreeArrays(NamedTuple):
    """The memory of a `Free` module."""

    values: np.ndarray
    gradient: np.ndarray


def frozen_copy(module: nn.Module) -> nn.Module:
    return copy.deepcopy(module).requires_grad_(False).eval()


class Networks:
    """Groups of modules, each group with its own Adam, and a target copy of every module.

    The modules are in evaluation mode, except within `training`. A parameter that two groups share
    belongs to the first.
    """

    def __init__(
        self,
        groups: Sequence[Sequence[nn.Module]],
        device: str,
        target_of: Callable[[nn.Module], nn.Module] = frozen_copy,
    ) -> None:
        self.online = [module.to(device).eval() for group in groups for module in group]
        self.targets = [target_of(module).to(device) for module in self.online]
        self.adams: list[Adam] = []
        parameters: dict[Tensor, None] = {}
        for group in groups:
            own = [p for p in nn.ModuleList(group).parameters() if p not in parameters]
            self.adams.append(Adam(own))
            parameters |= dict.fromkeys(own)

        weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
        self.gradient = torch.zeros_like(weights)
        self.target_weights = weights.clone()
        target_views = dict(zip(parameters, _views(self.target_weights, parameters), strict=True))
        for module, target in zip(self.online, self.targets, strict=True):
            for parameter, copied in zip(module.parameters(), target.parameters(), strict=True):
                copied.data = target_views[parameter]

        self._first_size = _size(self.online[0].parameters())
        self._with_buffers = [i for i, module in enumerate(self.online) if list(module.buffers())]
        moments = weights.new_zeros(2 * len(weights) + len(groups))
        self.work_in(torch.cat([weights, moments, self._flat_buffers(self.online)]))

    def work_in(self, vector: Tensor) -> None:
        """From now on, use this vector: all weights, each Adam's state, and then all buffers."""
        self.vector = vector
        sizes = [adam.size for adam in self.adams]
        state_sizes = [2 * size + 1 for size in sizes]
        buffer_size = _size(self._buffers(self.online))
        self.weights, *states, self._buffer_values = vector.split(
            [sum(sizes), *state_sizes, buffer_size]
        )
        self._quick_weights = _quick(self.weights)
        self._quick_targets = _quick(self.target_weights)
        self._quick_gradient = _quick(self.gradient)
        parts = self.weights.split(sizes), self.gradient.split(sizes), states
        for adam, weights, gradient, state in zip(self.adams, *parts, strict=True):
            adam.work_in(weights, gradient, state)

    @contextlib.contextmanager
    def training(self, seed: int, held: Sequence[nn.Module] = ()) -> Iterator[None]:
        """Put the modules in training mode, but for the `held` ones, and seed torch's draws."""
        modules = [module for module in self.online if type(module) not in (Perceptron, Free)]
        self._load_buffers(self.online, self._buffer_values)
        for module in modules:
            module.train(module not in held)
        device = self.weights.device
        try:
            with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
                torch.default_generator.manual_seed(seed)
                if device.type == "cuda":
                    torch.cuda.default_generators[device.index].manual_seed(seed)
                yield
        finally:
            for module in modules:
                module.eval()
            if self._with_buffers:
                self._buffer_values.copy_(self._flat_buffers(self.online))

    def move_targets(self, share: float) -> None:
        """Move the targets' weights and buffers this share of the way to the online ones."""
        if isinstance(self._quick_weights, np.ndarray):
            move_towards(self._quick_targets, self._quick_weights, share)
        else:
            self.target_weights.lerp_(self.weights, share)
        if not self._with_buffers:
            return
        pairs = zip(self._buffers(self.targets), self._buffers(self.online), strict=True)
        for target, buffer in pairs:
            if buffer.is_floating_point() and buffer.isfinite().all():
                target.lerp_(buffer.detach(), share)
            else:
                target.copy_(buffer.detach())

    def clip_gradient(self, max_norm: float) -> float:
        """Scale the gradient of all groups together down to this length. Return its old length."""
        norm = _norm(self._quick_gradient)
        if norm > max_norm:
            self._quick_gradient *= max_norm / norm
        return norm

    def first_weights(self) -> np.ndarray:
        """Return a copy of the first module's weights, as a policy holds them."""
        return _array(self._quick_weights[: self._first_size])

    def first_buffers(self) -> dict[str, np.ndarray]:
        """Return a copy of the first module's buffers, as a policy holds them."""
        if not self._with_buffers:
            return {}
        self._load_buffers(self.online, self._buffer_values)  # Hogwild's workers write there.
        return buffers_of(self.online[0])

    def state(self) -> dict[str, Any]:
        """Return a copy of the weights with the optimisers' state, the targets and the buffers."""
        buffers = np.zeros((2, 0), np.float32)
        if self._with_buffers:
            buffers = _array(torch.stack([self._buffer_values, self._flat_buffers(self.targets)]))
        vector = _array(self.vector)
        return {
            "vector": vector[: len(vector) - buffers.shape[1]],
            "targets": _array(self.target_weights),
            "buffers": buffers,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Where the targets or the buffers are None, they stay as they are."""
        vector = self.vector[: len(self.vector) - len(self._buffer_values)]
        if len(vector) != len(state["vector"]):
            raise InputError(
                "algo.learner: the saved networks have other sizes than those that it builds. "
                "A key that sizes a network cannot be tuned, nor changed when a run goes on."
            )
        vector.copy_(torch.tensor(state["vector"]))
        if state["targets"] is not None:
            self.target_weights.copy_(torch.tensor(state["targets"]))
        if state["buffers"] is not None:
            online, targets = torch.tensor(state["buffers"])
            self._buffer_values.copy_(online)
            self._load_buffers(self.online, online)
            self._load_buffers(self.targets, targets)

    @property
    def compilable(self) -> bool:
        """Whether `on_arrays` can stand in for every module."""
        kinds = {type(module) for module in self.online}
        return kinds <= {Perceptron, NormalisedPerceptron, Free} and self.weights.is_cpu

    def on_arrays(self, module: nn.Module, target: bool = False) -> Any:
        """Return a perceptron or its target as a `Backprop`, or another module's arrays."""
        before = self.online[: self.online.index(module)]
        start = sum(_size(other.parameters()) for other in before)
        place = slice(start, start + _size(module.parameters()))
        weights = (self.target_weights if target else self.weights).numpy()[place]
        gradient = self.gradient.numpy()[place]
        if isinstance(module, Perceptron):
            return Backprop(module.widths, module.activation, weights, gradient)
        if isinstance(module, NormalisedPerceptron):
            return NormalisedArrays.of(module.widths, module.activation, weights, gradient)
        return FreeArrays(weights, gradient)

    def _buffers(self, modules: list[nn.Module]) -> list[Tensor]:
        return [buffer for index in self._with_buffers for buffer in modules[index].buffers()]

    def _flat_buffers(self, modules: list[nn.Module]) -> Tensor:
        parts = [buffer.detach().flatten().float() for buffer in self._buffers(modules)]
        return torch.cat([self.gradient[:0], *parts])

    def _load_buffers(self, modules: list[nn.Module], values: Tensor) -> None:
        buffers = self._buffers(modules)
        for buffer, view in zip(buffers, _views(values, buffers), strict=True):
            buffer.detach().copy_(view)


def _size(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.numel() for tensor in tensors)


def _views(flat: Tensor, like: Iterable[Tensor]) -> list[Tensor]:
    """Cut a flat tensor into views with the shapes of these tensors."""
    shapes = [tensor.shape for tensor in like]
    parts = flat.split([shape.numel() for shape in shapes]) if shapes else ()
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


def _quick(tensor: Tensor) -> Any:
    """Return a tensor's memory as an array if it is the CPU's, since NumPy's calls cost less."""
    return tensor.numpy() if tensor.is_cpu else tensor


def _norm(vector: Any) -> float:
    return math.sqrt(vector @ vector)


def _array(values: Tensor | np.ndarray) -> np.ndarray:
    return (values.numpy(force=True) if isinstance(values, Tensor) else values).copy()
