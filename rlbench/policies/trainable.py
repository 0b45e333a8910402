"""Networks as torch modules that autograd can train, and back to the vectors that policies hold."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies import mlp
from rlbench.policies.specs import NetworkSpec
from rlbench.policies.torch_network import build_module, perceptron, seeded

DENSE = ("mlp", "rnn")  # whose vectors are laid out as `policies.mlp` says


class Elman(nn.Module):
    """Recurrent layers over the steps of one episode, from its start: (steps, inputs)."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        pairs = itertools.pairwise(widths[:-1])
        self.cells = nn.ModuleList(nn.Linear(inputs + size, size) for inputs, size in pairs)
        self.sizes, self.head = widths[1:-1], nn.Linear(widths[-2], widths[-1])

    def forward(self, steps: Tensor) -> Tensor:
        for cell, size in zip(self.cells, self.sizes, strict=True):
            states = [steps.new_zeros(*steps.shape[1:-1], size)]
            for inputs in steps:
                states.append(torch.tanh(cell(torch.cat([inputs, states[-1]], dim=-1))))
            steps = torch.stack(states[1:])
        outputs: Tensor = self.head(steps)
        return outputs


def to_module(spec: NetworkSpec, vector: np.ndarray) -> nn.Module:
    weights = torch.tensor(vector, dtype=torch.float32)
    if spec["type"] not in DENSE:
        module = build_module(spec, seed=0)  # as the workers build it, buffers and all
        blocks = weights.split([parameter.numel() for parameter in module.parameters()])
        for parameter, block in zip(module.parameters(), blocks, strict=True):
            parameter.data.copy_(block.view_as(parameter))
        return module
    widths, shapes = [spec["inputs"], *spec["hidden"], spec["outputs"]], mlp.layer_shapes(spec)
    with seeded(0):  # the weights that it draws are replaced at once
        module = Elman(widths) if spec["type"] == "rnn" else perceptron(widths, spec["activation"])
    blocks = weights.split([rows * columns for rows, columns in shapes])
    for layer, block, shape in zip(_layers(module), blocks, shapes, strict=True):
        layer.weight.data.copy_(block.view(shape)[:-1].T)
        layer.bias.data.copy_(block.view(shape)[-1])
    return module


def to_vector(spec: NetworkSpec, module: nn.Module) -> np.ndarray:
    parts: list[Tensor] = list(module.parameters())
    if spec["type"] in DENSE:
        parts = [torch.vstack([layer.weight.T, layer.bias]) for layer in _layers(module)]
    return torch.cat([part.detach().flatten() for part in parts]).cpu().numpy()


def _layers(module: nn.Module) -> list[nn.Linear]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Linear)]
