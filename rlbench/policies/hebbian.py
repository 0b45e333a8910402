"""Networks whose weights change within an episode, by Hebbian rules (Najarro and Risi 2020).

After each step, a weight changes by η (A·pre·post + B·pre + C·post + D). A layer whose largest
weight then exceeds 1 in size is divided by it. The parameters are those five genes of each weight:
for each layer in turn, a (5, inputs, outputs) array. The first layer has one more input, always 1.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.envs.batch import EnvInfo
from rlbench.kernels import plastic, simd
from rlbench.kernels.calls import (
    Call,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Table,
    callback,
    unpack,
)
from rlbench.kernels.dense import Matrix, copy_rows
from rlbench.kernels.plastic import TERMS, Grid
from rlbench.kernels.records import routine
from rlbench.policies.architecture import Architecture, sizes
from rlbench.policies.settings import HebbianSettings
from rlbench.policies.specs import NetworkSpec
from rlbench.policies.wires import CompiledNetwork, Wires, pack_of

GENES = 5  # η, A, B, C and D
FIRST_WEIGHTS = "first_weights"  # the array of a policy from which every episode starts
FIRST_SPREAD = 0.1
START, LINES, WIDTH = range(3)  # the columns of the table of layers


def layer_shapes(spec: NetworkSpec) -> list[tuple[int, int]]:
    """Return the inputs and outputs of each layer."""
    return list(itertools.pairwise([spec["inputs"] + 1, *spec["hidden"], spec["outputs"]]))


def by_layer(spec: NetworkSpec, rows: np.ndarray, depth: int = 1) -> list[np.ndarray]:
    """Split rows with `depth` numbers for each weight into (rows, depth, inputs, outputs)."""
    shapes = layer_shapes(spec)
    ends = np.cumsum([depth * inputs * outputs for inputs, outputs in shapes])
    blocks = np.split(rows, ends[:-1], axis=1)
    return [block.reshape(-1, depth, *shape) for block, shape in zip(blocks, shapes, strict=True)]


def rules_of(spec: NetworkSpec, parameters: np.ndarray) -> list[np.ndarray]:
    """Return A, B, C and D times the rate, for each layer as (members, 4, inputs, outputs)."""
    plasticity = np.float32(spec["plasticity"])
    layers = by_layer(spec, parameters, GENES)
    return [plasticity * genes[:, :1] * genes[:, 1:] for genes in layers]


@dataclass(frozen=True)
class HebbianArchitecture(Architecture):
    """The rules are the parameters, and the weights that an episode starts from are a buffer."""

    def size(self) -> int:
        return GENES * self._weight_count()

    def initial(self, seed: int) -> np.ndarray:
        """Return rules that change nothing yet, each with a rate of 1."""
        parameters = np.zeros((1, self.size()))
        layers = by_layer(self.network, parameters, GENES)
        for genes in layers:
            genes[:, 0] = 1
        return np.concatenate([genes.ravel() for genes in layers])

    def buffers(self, seed: int) -> dict[str, np.ndarray]:
        rng = seeding.generator(seed, "weights")
        weights = rng.uniform(-FIRST_SPREAD, FIRST_SPREAD, self._weight_count())
        return {FIRST_WEIGHTS: weights.astype(np.float32)}

    def taken_from(
        self, saved: NetworkSpec, arrays: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        return arrays["parameters"][0], {FIRST_WEIGHTS: arrays[FIRST_WEIGHTS]}

    def _weight_count(self) -> int:
        return sum(inputs * outputs for inputs, outputs in layer_shapes(self.network))


def architecture(model: HebbianSettings, info: EnvInfo) -> Architecture:
    """Return a Hebbian network that fits an environment."""
    inputs, outputs = sizes(info)
    network = NetworkSpec(
        type="hebbian",
        inputs=inputs,
        outputs=outputs,
        hidden=model.hidden,
        plasticity=model.plasticity,
    )
    return HebbianArchitecture(network)


class HebbianNetwork(CompiledNetwork):
    """A population of rules, with weights for each lane.

    A lane's state is a divisor for each layer, and then each layer's `Grid`. A divisor is at least
    1, so a state of zeros stands for an episode that has yet to take the first weights.
    """

    bounded = False

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        self.inputs = spec["inputs"]
        self.outputs = spec["outputs"]
        # The kernel takes the factor of the side along its lines before the other. That is C in a
        # hidden layer, and B in the last, whose lines are its outputs.
        *hidden, last = rules_of(spec, arrays["parameters"])
        rules = [*(layer[:, [0, 2, 1, 3]] for layer in hidden), last.swapaxes(2, 3)]
        *hidden, last = by_layer(spec, arrays[FIRST_WEIGHTS][None])
        weights = [*hidden, last.swapaxes(2, 3)]

        divisors = np.ones(simd.padded(len(weights)), np.float32)
        self._first = np.concatenate([divisors, *(_in_vectors(layer)[0] for layer in weights)])
        self._rules = simd.aligned_zeros((len(rules[0]), TERMS * len(self._first)))
        table = []
        start = len(divisors)
        for layer in rules:
            _, _, lines, width = layer.shape
            table.append((start, lines, simd.padded(width)))
            end = start + lines * simd.padded(width)
            self._rules[:, TERMS * start : TERMS * end] = _in_vectors(layer)
            start = end
        self._table = np.array(table)

    def start(self, members: np.ndarray) -> None:
        self.begin(members, simd.aligned_zeros((len(members), len(self._first))))

    def memory(self) -> dict[str, np.ndarray]:
        return {"weights": self.state}

    def bind(self, wires: Wires) -> Call:
        widest = simd.padded(int(self._table[:, [LINES, WIDTH]].max()))
        units = simd.aligned_zeros((len(self._table) + 1, simd.WIDTH, widest))
        units[0, :, self.inputs] = 1
        arguments = _Networks(
            wires=wires,
            inputs=self.inputs,
            rules=self._rules,
            first=self._first,
            layers=self._table,
            members=self.members,
            state=self.state,
            units=units,
        )
        return _forward.bind(arguments)


def _in_vectors(layer: np.ndarray) -> np.ndarray:
    """Return (members, terms, lines, width) as rows in which each vector's terms are adjacent."""
    members, terms, lines, width = layer.shape
    padded = np.zeros((members, terms, lines, simd.padded(width)), np.float32)
    padded[..., :width] = layer
    return padded.reshape(members, terms, -1, simd.WIDTH).swapaxes(1, 2).reshape(members, -1)


class _Networks(NamedTuple):
    """The arguments of the forward pass."""

    wires: Wires
    inputs: int
    rules: Floats2  # for each member, laid out as the state is, with `TERMS` vectors for each one
    first: Floats  # the state with which an episode begins
    layers: Ints2
    members: Ints
    state: Floats2
    units: Floats3  # scratch, as (layers + 1, rows, units): the inputs, and each layer's tanh


@routine
def _grid(own: _Networks, lane: int, depth: int) -> Grid:
    layer = own.layers[depth]
    return Grid(own.state, lane * own.state.shape[1] + layer[START], layer[LINES], layer[WIDTH])


@routine
def _units(own: _Networks, depth: int, row: int) -> int:
    """Return where a row's inputs of a layer begin."""
    offset: int = (depth * simd.WIDTH + row) * own.units.shape[2]
    return offset


@routine
def _scale(own: _Networks, lane: int, depth: int) -> float:
    scale: float = np.float32(1) / simd.load_one(own.state, lane * own.state.shape[1] + depth)
    return scale


@routine
def _act(own: _Networks, lanes: np.ndarray, outputs: Matrix) -> None:
    """Compute the units of one pack. Rows are the inner loop, since none waits for another."""
    last = len(own.layers) - 1
    for depth in range(last):
        for row, lane in enumerate(lanes):
            source, target = _units(own, depth, row), _units(own, depth + 1, row)
            scale = _scale(own, lane, depth)
            plastic.sum_lines(_grid(own, lane, depth), scale, own.units, source, target)

    for row, lane in enumerate(lanes):
        weights = _grid(own, lane, last)
        scale = _scale(own, lane, last)
        for line in range(weights.lines):
            output = scale * plastic.dot_line(weights, line, own.units, _units(own, last, row))
            place = outputs.start + row * outputs.row_step + line * outputs.column_step
            simd.store_one(outputs.array, place, output)
            simd.store_one(own.units, _units(own, last + 1, row) + line, output)
    for row in range(len(lanes)):
        for left in range(0, own.layers[last, LINES], simd.WIDTH):
            place = _units(own, last + 1, row) + left
            simd.store(own.units, place, simd.tanh(simd.load(own.units, place)))


@routine
def _learn(own: _Networks, lanes: np.ndarray) -> None:
    """Change the weights of one pack by the units that they have just given."""
    last = len(own.layers) - 1
    for depth in range(last + 1):
        for row, lane in enumerate(lanes):
            pre, post = _units(own, depth, row), _units(own, depth + 1, row)
            along, across = (pre, post) if depth == last else (post, pre)
            rule = own.members[lane] * own.rules.shape[1] + TERMS * own.layers[depth, START]
            weights, scale = _grid(own, lane, depth), _scale(own, lane, depth)
            divisor = plastic.learn(weights, scale, own.rules, rule, own.units, along, across)
            own.state[lane, depth] = divisor


@callback
def _forward(table: Table, count: int) -> None:
    own = unpack(table, _Networks)
    wires = own.wires
    for first in range(0, count, simd.WIDTH):
        lanes = wires.lanes[first : min(first + simd.WIDTH, count)]
        for lane in lanes:
            for number in range(0 if own.state[lane, 0] else len(own.first)):
                own.state[lane, number] = own.first[number]
        inputs = pack_of(wires.inputs, first // simd.WIDTH, wires.packed)
        copy_rows(inputs, len(lanes), own.inputs, Matrix(own.units, 0, own.units.shape[2], 1))
        _act(own, lanes, pack_of(wires.outputs, first // simd.WIDTH, wires.packed))
        _learn(own, lanes)
