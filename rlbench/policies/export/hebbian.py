"""A Hebbian network as a torch module."""

import torch
from torch import Tensor, nn

from rlbench.policies import hebbian
from rlbench.policies.policy import PolicyData


class PlasticLayer(nn.Module):
    """One layer. Its state is how far each weight has moved since the episode began."""

    first: Tensor
    rules: Tensor

    def __init__(self, first: Tensor, rules: Tensor, tanh: nn.Module) -> None:
        super().__init__()
        self.register_buffer("first", first)
        self.register_buffer("rules", rules)
        self.tanh = tanh

    def forward(self, inputs: Tensor, moved: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs before their tanh, and the next state."""
        weights = self.first + moved.unflatten(1, self.first.shape)
        pre = inputs.unsqueeze(2)
        outputs = (pre * weights).sum(dim=1)
        post = self.tanh(outputs).unsqueeze(1)
        a, b, c, d = self.rules
        weights = weights + a * pre * post + b * pre + c * post + d
        weights = weights / weights.abs().amax(dim=(1, 2), keepdim=True).clamp(min=1)
        return outputs, (weights - self.first).flatten(1)


class Hebbian(nn.Module):
    """From inputs and a state, which is zero when an episode begins, to outputs and the next."""

    def __init__(self, data: PolicyData, tanh: nn.Module) -> None:
        super().__init__()
        spec = data.spec["network"]
        first = hebbian.by_layer(spec, data.arrays[hebbian.FIRST_WEIGHTS][None])
        rules = hebbian.rules_of(spec, data.arrays["parameters"])
        self.layers = nn.ModuleList(
            PlasticLayer(torch.tensor(weights[0, 0]), torch.tensor(own[0]), tanh)
            for weights, own in zip(first, rules, strict=True)
        )
        self.tanh = tanh
        self.state_sizes = [weights.size for weights in first]
        self.state_size = sum(self.state_sizes)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        inputs = nn.functional.pad(inputs, (0, 1), value=1.0)
        states = []
        for layer, moved in zip(self.layers, state.split(self.state_sizes, dim=1), strict=True):
            outputs, moved = layer(inputs, moved)
            inputs = self.tanh(outputs)
            states.append(moved)
        return outputs, torch.cat(states, dim=1)
