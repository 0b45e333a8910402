"""A `NetworkPolicy` as a torch module, from the layers and modules that it acts with."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from rlbench.kernels.dense import ACTIVATIONS, Dense
from rlbench.policies.export.genome import Genome
from rlbench.policies.export.hebbian import Hebbian
from rlbench.policies.export.spaces import AddNoise, ToActions, input_modules, masked
from rlbench.policies.genome import GenomeNetwork
from rlbench.policies.hebbian import HebbianNetwork
from rlbench.policies.mlp import MLP
from rlbench.policies.network import NetworkPolicy
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import TorchNetwork


class Tanh(nn.Module):
    """`kernels.simd.tanh`. It is within 1e-5 of the true one, which large weights would magnify."""

    def forward(self, x: Tensor) -> Tensor:
        x = x.clamp(-6.5, 6.5)
        s = x * x
        above = (((s + 990) * s + 135_135) * s + 4_729_725) * s + 34_459_425
        below = (((s * 45 + 13_860) * s + 945_945) * s + 16_216_200) * s + 34_459_425
        return (x * above / below).clamp(-1, 1)


_ACTIVATIONS = {"identity": nn.Identity, "tanh": Tanh, "relu": nn.ReLU}


def _layer(dense: Dense) -> nn.Module:
    weights = torch.tensor(dense.weights[0, :, : dense.outputs])
    linear = nn.utils.skip_init(nn.Linear, len(weights) - 1, dense.outputs)
    linear.load_state_dict({"weight": weights[:-1].T, "bias": weights[-1]})
    [name] = (name for name, code in ACTIVATIONS.items() if code == dense.activation)
    return nn.Sequential(linear, _ACTIVATIONS[name]())


class Layers(nn.Module):
    """Modules in turn. The first few are Elman's, and also read their own last output."""

    def __init__(self, layers: Sequence[nn.Module], state_sizes: Sequence[int] = ()) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.state_sizes = list(state_sizes)
        self.state_size = sum(state_sizes)

    @classmethod
    def of(cls, network: MLP) -> "Layers":
        """Return the layers of a perceptron or an Elman network with one member."""
        return cls([_layer(dense) for dense in network.layers], network.state_sizes)

    def forward(self, inputs: Tensor, state: Any = None) -> tuple[Tensor, Tensor | None]:
        states = list(state.split(self.state_sizes, dim=1)) if self.state_size else []
        for index, layer in enumerate(self.layers):
            if index < len(states):
                inputs = states[index] = layer(torch.cat([inputs, states[index]], dim=1))
            else:
                inputs = layer(inputs)
        return inputs, torch.cat(states, dim=1) if states else None


class NetworkActor(nn.Module):
    """From the parts of an observation and a state, to the action and the next state."""

    def __init__(self, data: PolicyData) -> None:
        super().__init__()
        policy: NetworkPolicy = data.build()
        inputs = input_modules(policy.space, policy.scaling)
        self.inputs = nn.ModuleList(inputs)
        self.input_types = [own.dtype for own in inputs]
        network = policy.network
        self.network: Layers | Genome | Hebbian
        if isinstance(network, MLP):
            self.network = Layers.of(network)
        elif isinstance(network, HebbianNetwork):
            self.network = Hebbian(data, Tanh())
        elif isinstance(network, GenomeNetwork):
            self.network = Genome(network.spec, data.arrays)
        else:
            self.network = Layers([cast(TorchNetwork, network).module])
        self.state_size = self.network.state_size
        self.add_noise = AddNoise(policy.sampled_from) if policy.sampled_from else None
        self.to_actions = ToActions(policy.to_actions, squash=not network.bounded)

    def forward(
        self,
        parts: Sequence[Tensor],
        action_mask: Tensor | None = None,
        noise: Tensor | None = None,
        state: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        inputs = [module(part) for module, part in zip(self.inputs, parts, strict=True)]
        outputs, state = self.network(torch.cat(inputs, dim=1), state)
        outputs = masked(outputs, action_mask)
        if self.add_noise:
            outputs = self.add_noise(outputs, noise)
        return self.to_actions(outputs), state
