"""NEAT genomes as arrays, and a kernel that computes what neat-python's own networks do.

A lane's values are numbered by slot: inputs, then outputs, then hidden nodes. The arrays are:
  sizes         (members,)   how many nodes each genome evaluates
  nodes         (nodes, 4)   slot, activation, aggregation and number of links, in evaluation order
  node_weights  (nodes, 2)   bias and response
  sources       (links,)     the slot that each link reads, node after node
  weights       (links,)
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench.kernels.jit import inline, kernel
from rlbench.policies.specs import NetworkSpec

# Policy files store indices into these, so only ever append to them.
ACTIVATIONS = (
    *("tanh", "sigmoid", "sin", "gauss", "relu", "elu", "lelu", "selu", "softplus"),
    *("identity", "clamped", "inv", "log", "exp", "abs", "hat", "square", "cube"),
)
AGGREGATIONS = ("sum", "product", "max", "min", "maxabs", "median", "mean")
TANH, SIGMOID, SIN, GAUSS, RELU, ELU, LELU, SELU, SOFTPLUS = range(9)
IDENTITY, CLAMPED, INV, LOG, EXP, ABS, HAT, SQUARE, CUBE = range(9, 18)
SUM, PRODUCT, MAX, MIN, MAXABS, MEDIAN, MEAN = range(7)
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def compile_genome(genome: Any, network: Any) -> dict[str, np.ndarray]:
    """Return the arrays of one genome, given neat-python's network for it."""
    slots = {key: slot for slot, key in enumerate([*network.input_nodes, *network.output_nodes])}
    nodes = []
    node_weights = []
    sources = []
    weights = []
    for key, _, _, bias, response, links in network.node_evals:
        gene = genome.nodes[key]
        codes = ACTIVATIONS.index(gene.activation), AGGREGATIONS.index(gene.aggregation)
        nodes.append((slots.setdefault(key, len(slots)), *codes, len(links)))
        node_weights.append((bias, response))
        sources += [slots.setdefault(source, len(slots)) for source, _ in links]
        weights += [weight for _, weight in links]
    return {
        "sizes": np.array([len(nodes)]),
        "nodes": np.array(nodes, dtype=np.int64).reshape(-1, 4),
        "node_weights": np.array(node_weights, dtype=float).reshape(-1, 2),
        "sources": np.array(sources, dtype=np.int64),
        "weights": np.array(weights, dtype=float),
    }


def join_genomes(genomes: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Return the arrays of a population, from those of each genome."""
    return {name: np.concatenate([genome[name] for genome in genomes]) for name in genomes[0]}


class GenomeNetwork:
    """A population of genomes, each with its own graph."""

    bounded = True

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        self.spec = spec
        nodes = arrays["nodes"]
        sources = arrays["sources"]
        node_starts = np.r_[0, np.cumsum(arrays["sizes"])]
        link_starts = np.r_[0, np.cumsum(nodes[:, 3])]
        self.graph = (
            (node_starts, nodes, arrays["node_weights"]),
            (link_starts, sources, arrays["weights"]),
        )
        used = max(nodes[:, 0].max(initial=0), sources.max(initial=0)) + 1
        self.slots = max(used, spec["inputs"] + spec["outputs"])
        self.terms = np.empty(nodes[:, 3].max(initial=0))

    def start(self, members: np.ndarray) -> None:
        self.members = members
        self.values = np.zeros((len(members), self.slots))

    def restart(self, lanes: np.ndarray) -> None:
        self.values[lanes] = 0

    def memory(self) -> dict[str, np.ndarray]:
        return {"node_values": self.values} if self.spec["recurrent"] else {}

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(lanes), self.spec["outputs"]))
        state = (self.members, self.values, self.terms)
        _activate_all(inputs, lanes, *state, *self.graph, self.spec["recurrent"], outputs)
        return 2 * outputs - 1 if self.spec["positive_outputs"] else outputs


@kernel
def _activate_all(
    inputs: np.ndarray,
    lanes: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    node_arrays: tuple[np.ndarray, np.ndarray, np.ndarray],
    link_arrays: tuple[np.ndarray, np.ndarray, np.ndarray],
    recurrent: bool,
    outputs: np.ndarray,
) -> None:
    node_starts, nodes, node_weights = node_arrays
    link_starts, sources, weights = link_arrays
    # What nodes read: in a recurrent network the last call's values, so signals move one hop.
    visible = np.empty(values.shape[1])
    for row, lane in enumerate(lanes):
        for slot in range(len(visible)):
            visible[slot] = inputs[row, slot] if slot < inputs.shape[1] else values[lane, slot]
        for node in range(node_starts[members[lane]], node_starts[members[lane] + 1]):
            slot = nodes[node, 0]
            count = nodes[node, 3]
            first = link_starts[node]
            total = 0.0
            for i in range(count):
                terms[i] = visible[sources[first + i]] * weights[first + i]
                total += terms[i]
            if nodes[node, 2] != SUM:
                total = _aggregate(nodes[node, 2], terms[:count], total)
            z = node_weights[node, 0] + node_weights[node, 1] * total
            values[lane, slot] = _activate(nodes[node, 1], z)
            if not recurrent:
                visible[slot] = values[lane, slot]
        for i in range(outputs.shape[1]):
            outputs[row, i] = values[lane, inputs.shape[1] + i]


@kernel
def _aggregate(kind: int, terms: np.ndarray, total: float) -> float:
    if not len(terms):
        return 1.0 if kind == PRODUCT else 0.0
    if kind == MEAN:
        return total / len(terms)
    if kind == MEDIAN:
        for i in range(1, len(terms)):  # an insertion sort: there are few
            while i > 0 and terms[i] < terms[i - 1]:
                terms[i], terms[i - 1] = terms[i - 1], terms[i]
                i -= 1
        return (terms[(len(terms) - 1) // 2] + terms[len(terms) // 2]) / 2
    result = terms[0]
    for term in terms[1:]:
        if kind == PRODUCT:
            result *= term
        elif abs(term) > abs(result) if kind == MAXABS else (term > result) == (kind == MAX):
            result = term
    return result


@inline
def _clamp(z: float, limit: float) -> float:
    return max(-limit, min(limit, z))


@inline
def _activate(kind: int, z: float) -> float:
    if kind == TANH:  # tanh(2.5 z), through the cheaper exponential
        return 2 / (1 + math.exp(-_clamp(5 * z, 120.0))) - 1
    if kind == SIGMOID:
        return 1 / (1 + math.exp(-_clamp(5 * z, 60.0)))
    if kind == SIN:
        return math.sin(_clamp(5 * z, 60.0))
    if kind == GAUSS:
        return math.exp(-5 * _clamp(z, 3.4) ** 2)
    if kind == RELU:
        return z if z > 0 else 0.0
    if kind == ELU:
        return z if z > 0 else math.exp(z) - 1
    if kind == LELU:
        return z if z > 0 else 0.005 * z
    if kind == SELU:
        return SELU_SCALE * z if z > 0 else SELU_SCALE * SELU_ALPHA * (math.exp(z) - 1)
    if kind == SOFTPLUS:
        return 0.2 * math.log(1 + math.exp(_clamp(5 * z, 60.0)))
    if kind == CLAMPED:
        return _clamp(z, 1.0)
    if kind == INV:
        return 1 / z if z else 0.0
    if kind == LOG:
        return math.log(max(z, 1e-7))
    if kind == EXP:
        return math.exp(_clamp(z, 60.0))
    if kind == ABS:
        return abs(z)
    if kind == HAT:
        return max(0.0, 1 - abs(z))
    if kind == SQUARE:
        return z * z
    return z * z * z if kind == CUBE else z
