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
from typing import Any, NamedTuple

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.calls import Call, Doubles, Doubles2, Ints, Ints2, Table, callback, unpack
from rlbench.kernels.jit import inline
from rlbench.kernels.records import subroutine
from rlbench.policies.specs import NetworkSpec
from rlbench.policies.wires import CompiledNetwork, Wires, pack_of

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


class Graphs(NamedTuple):
    """The arrays of a population, and where each genome's nodes and each node's links begin."""

    node_starts: Ints
    nodes: Ints2
    node_weights: Doubles2
    link_starts: Ints
    sources: Ints
    weights: Doubles


class GenomeNetwork(CompiledNetwork):
    """A population of genomes, each with its own graph. A lane's state is its slots' values."""

    bounded = True

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        self.spec = spec
        self.inputs = spec["inputs"]
        self.outputs = spec["outputs"]
        nodes = arrays["nodes"]
        sources = arrays["sources"]
        self.graphs = Graphs(
            node_starts=np.r_[0, np.cumsum(arrays["sizes"])],
            nodes=nodes,
            node_weights=arrays["node_weights"],
            link_starts=np.r_[0, np.cumsum(nodes[:, 3])],
            sources=sources,
            weights=arrays["weights"],
        )
        used = max(nodes[:, 0].max(initial=0), sources.max(initial=0)) + 1
        self.slots = max(used, self.inputs + self.outputs)

    def start(self, members: np.ndarray) -> None:
        self.begin(members, np.zeros((len(members), self.slots)))

    def memory(self) -> dict[str, np.ndarray]:
        return {"node_values": self.state} if self.spec["recurrent"] else {}

    def bind(self, wires: Wires) -> Call:
        arguments = _Genomes(
            wires=wires,
            graphs=self.graphs,
            members=self.members,
            values=self.state,
            inputs=self.inputs,
            outputs=self.outputs,
            recurrent=self.spec["recurrent"],
            positive_outputs=self.spec["positive_outputs"],
            visible=np.empty(self.slots),
            terms=np.empty(self.graphs.nodes[:, 3].max(initial=0)),
        )
        return _forward.bind(arguments)

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the outputs with all their digits, as neat-python does."""
        super().__call__(inputs, lanes)
        outputs = self.state[lanes, self.inputs : self.inputs + self.outputs]
        return 2 * outputs - 1 if self.spec["positive_outputs"] else outputs


class _Genomes(NamedTuple):
    """The arguments of the forward pass."""

    wires: Wires
    graphs: Graphs
    members: Ints
    values: Doubles2
    inputs: int
    outputs: int
    recurrent: bool
    positive_outputs: bool
    # What nodes read: in a recurrent network the last call's values, so signals move one hop.
    visible: Doubles
    terms: Doubles  # scratch for one node's weighted inputs


@callback
def _forward(table: Table, count: int) -> None:
    own = unpack(table, _Genomes)
    wires = own.wires
    for place in range(count):
        pack, row = divmod(place, simd.WIDTH)
        lane = wires.lanes[place]
        inputs = pack_of(wires.inputs, pack, wires.packed)
        for slot in range(own.inputs):
            offset = inputs.start + row * inputs.row_step + slot * inputs.column_step
            own.visible[slot] = simd.load_one(inputs.array, offset)
        for slot in range(own.inputs, len(own.visible)):
            own.visible[slot] = own.values[lane, slot]
        _evaluate(own, lane)
        outputs = pack_of(wires.outputs, pack, wires.packed)
        for i in range(own.outputs):
            value = own.values[lane, own.inputs + i]
            offset = outputs.start + row * outputs.row_step + i * outputs.column_step
            simd.store_one(outputs.array, offset, 2 * value - 1 if own.positive_outputs else value)


@inline
def _evaluate(own: _Genomes, lane: int) -> None:
    """Compute each node of a lane's genome in turn."""
    graphs = own.graphs
    member = own.members[lane]
    for node in range(graphs.node_starts[member], graphs.node_starts[member + 1]):
        row = graphs.nodes[node]
        slot, activation, aggregation, links = row[0], row[1], row[2], row[3]
        first = graphs.link_starts[node]
        total = 0.0
        for i in range(links):
            own.terms[i] = own.visible[graphs.sources[first + i]] * graphs.weights[first + i]
            total += own.terms[i]
        if aggregation != SUM:
            total = _aggregate(aggregation, own.terms[:links], total)
        z = graphs.node_weights[node, 0] + graphs.node_weights[node, 1] * total
        own.values[lane, slot] = _activate(activation, z)
        if not own.recurrent:
            own.visible[slot] = own.values[lane, slot]


@subroutine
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
