"""A NEAT genome as a torch module. Nodes of one depth and kind are computed together.

It works in float64 and with the kernel's own formulas: a genome's outputs often saturate, and its
choice between them then rests on digits that a float32 lacks.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies.genome import ACTIVATIONS, AGGREGATIONS, SELU_ALPHA, SELU_SCALE
from rlbench.policies.specs import NetworkSpec


def _elu(z: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.where(z > 0, z, alpha * (z.exp() - 1))


def _median(terms: Tensor) -> Tensor:
    ranked = terms.sort(dim=2).values
    count = terms.shape[2]
    return (ranked[:, :, (count - 1) // 2] + ranked[:, :, count // 2]) / 2


ACTIVATE: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": lambda z: 2 / (1 + (-5 * z).clamp(-120, 120).exp()) - 1,
    "sigmoid": lambda z: 1 / (1 + (-5 * z).clamp(-60, 60).exp()),
    "sin": lambda z: (5 * z).clamp(-60, 60).sin(),
    "gauss": lambda z: (-5 * z.clamp(-3.4, 3.4) ** 2).exp(),
    "relu": lambda z: z.clamp(min=0),
    "elu": _elu,
    "lelu": lambda z: torch.where(z > 0, z, 0.005 * z),
    "selu": lambda z: SELU_SCALE * _elu(z, SELU_ALPHA),
    "softplus": lambda z: 0.2 * (1 + (5 * z).clamp(-60, 60).exp()).log(),
    "identity": lambda z: z,
    "clamped": lambda z: z.clamp(-1, 1),
    "inv": lambda z: torch.where(z == 0, z, 1 / z),
    "log": lambda z: z.clamp(min=1e-7).log(),
    "exp": lambda z: z.clamp(-60, 60).exp(),
    "abs": torch.abs,
    "hat": lambda z: (1 - z.abs()).clamp(min=0),
    "square": lambda z: z * z,
    "cube": lambda z: z * z * z,
}
AGGREGATE: dict[str, Callable[[Tensor], Tensor]] = {  # of (batch, nodes, links)
    "sum": lambda terms: terms.sum(dim=2),
    "product": lambda terms: terms.prod(dim=2),
    "max": lambda terms: terms.amax(dim=2),
    "min": lambda terms: terms.amin(dim=2),
    "maxabs": lambda terms: terms.gather(2, terms.abs().argmax(dim=2, keepdim=True))[:, :, 0],
    "median": _median,
    "mean": lambda terms: terms.mean(dim=2),
}


class Node(NamedTuple):
    """One node of a genome, with the slots that its links read."""

    slot: int
    activation: str
    aggregation: str
    bias: float
    response: float
    sources: list[int]
    weights: list[float]


def _nodes(arrays: dict[str, np.ndarray]) -> list[Node]:
    nodes = []
    first = 0
    for (slot, activation, aggregation, count), (bias, response) in zip(
        arrays["nodes"].tolist(), arrays["node_weights"].tolist(), strict=True
    ):
        kind = AGGREGATIONS[aggregation]
        if not count:  # an empty product is 1, and all else that is empty is 0
            bias += response * (kind == "product")
            kind = "sum"
        links = (arrays[name][first : first + count].tolist() for name in ("sources", "weights"))
        nodes.append(Node(slot, ACTIVATIONS[activation], kind, bias, response, *links))
        first += count
    return nodes


def _stages(nodes: list[Node], recurrent: bool) -> list[list[Node]]:
    """Group the nodes that can be computed at once, each after those that it reads."""
    depths: dict[int, int] = {}
    stages = defaultdict(list)
    for node in nodes:
        below = [depths.get(source, 0) for source in node.sources if not recurrent]
        depths[node.slot] = 1 + max(below, default=0)
        links = 0 if node.aggregation == "sum" else len(node.sources)  # only sums can be padded
        stages[depths[node.slot], node.activation, node.aggregation, links].append(node)
    return [stages[key] for key in sorted(stages)]


class Stage(nn.Module):
    """Nodes with the same functions. `columns` says where each slot's value is; 0 holds a zero."""

    def __init__(self, nodes: list[Node], columns: dict[int, int]) -> None:
        super().__init__()
        self.activation = nodes[0].activation
        self.aggregation = nodes[0].aggregation
        self.shape = len(nodes), max(1, *(len(node.sources) for node in nodes))
        sources = np.zeros(self.shape, np.int64)
        weights = np.zeros(self.shape)
        for row, node in enumerate(nodes):
            sources[row, : len(node.sources)] = [columns.get(slot, 0) for slot in node.sources]
            weights[row, : len(node.weights)] = node.weights
        self.sources = torch.tensor(sources.ravel())
        self.weights = torch.tensor(weights)
        self.bias = torch.tensor([node.bias for node in nodes], dtype=torch.float64)
        self.response = torch.tensor([node.response for node in nodes], dtype=torch.float64)

    def forward(self, values: Tensor) -> Tensor:
        terms = values.index_select(1, self.sources).reshape(-1, *self.shape) * self.weights
        z = self.bias + self.response * AGGREGATE[self.aggregation](terms)
        return ACTIVATE[self.activation](z)


class Genome(nn.Module):
    """A recurrent one's state is each node's value as two float32, whose sum is its float64."""

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        stages = _stages(_nodes(arrays), spec["recurrent"])
        inputs = spec["inputs"]
        slots = [*range(inputs), *(node.slot for stage in stages for node in stage)]
        columns = {slot: column for column, slot in enumerate(slots, 1)}
        self.stages = nn.ModuleList(Stage(nodes, columns) for nodes in stages)
        self.outputs = torch.tensor([columns.get(inputs + i, 0) for i in range(spec["outputs"])])
        self.state_size = 2 * (len(slots) - inputs) * spec["recurrent"]
        self.positive_outputs = spec["positive_outputs"]

    def forward(self, inputs: Tensor, state: Any = None) -> tuple[Tensor, Tensor | None]:
        values = nn.functional.pad(inputs, (1, 0)).double()
        if self.state_size:  # every node reads the last step's values, so signals move one hop
            rounded, rest = state.double().chunk(2, dim=1)
            visible = torch.cat([values, rounded + rest], dim=1)
            nodes = torch.cat([stage(visible) for stage in self.stages], dim=1)
            values = torch.cat([values, nodes], dim=1)
            rounded = nodes.float()
            state = torch.cat([rounded, (nodes - rounded.double()).float()], dim=1)
        else:
            for stage in self.stages:
                values = torch.cat([values, stage(values)], dim=1)
        outputs = values.index_select(1, self.outputs)
        return 2 * outputs - 1 if self.positive_outputs else outputs, state
