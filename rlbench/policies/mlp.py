"""Perceptrons and Elman networks, on flat parameter vectors.

A vector holds each layer in turn, as an (inputs + 1, outputs) matrix whose last row is the bias.
"""

import itertools
from typing import NamedTuple

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.calls import Call, Floats, Floats2, Ints, Ints2, Table, callback, unpack
from rlbench.kernels.dense import Dense, Layer, Matrix, across_rows, along_units, copy_rows
from rlbench.kernels.records import routine
from rlbench.policies.specs import NetworkSpec
from rlbench.policies.wires import CompiledNetwork, Wires, pack_of

FEWEST_ACROSS = 10  # With fewer rows of one member, too much of a vector across them is empty.


def layer_shapes(spec: NetworkSpec) -> list[tuple[int, int]]:
    """Return the shape of each layer's matrix."""
    widths = [spec["inputs"], *spec["hidden"], spec["outputs"]]
    shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(widths)]
    if spec["type"] == "rnn":  # each hidden layer also reads its own last output
        shapes[:-1] = [(rows + outputs, outputs) for rows, outputs in shapes[:-1]]
    return shapes


def layer_matrices(spec: NetworkSpec, parameters: np.ndarray) -> list[np.ndarray]:
    """Return a (members, rows, columns) array for each layer, from a row for each member."""
    shapes = layer_shapes(spec)
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    blocks = np.split(parameters, ends[:-1], axis=1)
    return [block.reshape(-1, *shape) for block, shape in zip(blocks, shapes, strict=True)]


def parameter_count(spec: NetworkSpec) -> int:
    """Return the length of a parameter vector."""
    return sum(rows * columns for rows, columns in layer_shapes(spec))


def initial_parameters(spec: NetworkSpec, rng: np.random.Generator) -> np.ndarray:
    """Hidden layers keep their input's scale. The last is zero, so the search starts neutral."""
    layers = [np.zeros(shape) for shape in layer_shapes(spec)]
    for layer in layers[:-1]:
        layer[:-1] = rng.standard_normal(layer[:-1].shape) / np.sqrt(len(layer) - 1)
    return np.concatenate([layer.ravel() for layer in layers])


class MLP(CompiledNetwork):
    """A population of perceptrons or Elman networks, with one row of `parameters` each."""

    bounded = False

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        self.inputs = spec["inputs"]
        self.outputs = spec["outputs"]
        self.state_sizes = spec["hidden"] if spec["type"] == "rnn" else []
        matrices = layer_matrices(spec, arrays["parameters"])
        activations = [spec["activation"]] * len(spec["hidden"]) + ["identity"]
        sizes = [matrix[:, :, 0].size * simd.padded(matrix.shape[2]) for matrix in matrices]
        self._weights = simd.aligned_zeros((sum(sizes),))
        self.layers = []
        table = []
        start = 0
        for matrix, activation, size in zip(matrices, activations, sizes, strict=True):
            dense = Dense(matrix, activation, self._weights[start : start + size])
            _, rows, width = dense.weights.shape
            self.layers.append(dense)
            table.append(Layer(start, rows - 1, dense.outputs, width, dense.activation))
            start += size
        self._table = np.array(table)

    def start(self, members: np.ndarray) -> None:
        self.begin(members, np.zeros((len(members), sum(self.state_sizes)), np.float32))

    def memory(self) -> dict[str, np.ndarray]:
        edges = itertools.pairwise([0, *itertools.accumulate(self.state_sizes)])
        return {f"hidden_{depth}": self.state[:, a:b] for depth, (a, b) in enumerate(edges)}

    def bind(self, wires: Wires) -> Call:
        widest = max(simd.padded(max(layer.weights.shape[1:])) for layer in self.layers)
        arguments = _Perceptrons(
            wires=wires,
            weights=self._weights,
            layers=self._table,
            members=self.members,
            state=self.state,
            pack_members=np.zeros(simd.WIDTH, np.int64),
            units=simd.aligned_zeros((2, widest * simd.WIDTH)),
        )
        return _forward.bind(arguments)


class _Perceptrons(NamedTuple):
    """The arguments of the forward pass."""

    wires: Wires
    weights: Floats
    layers: Ints2  # a `Layer` in each row
    members: Ints
    state: Floats2  # the last outputs of every hidden layer, if they are recurrent
    pack_members: Ints  # scratch, as is the next
    units: Floats2  # The layers read and write its two rows in turn.


@routine
def _layer(own: _Perceptrons, depth: int) -> Layer:
    row = own.layers[depth]
    return Layer(row[0], row[1], row[2], row[3], row[4])


@routine
def _units(own: _Perceptrons, half: int, across: bool) -> Matrix:
    size = own.units.shape[1]
    if across:
        return Matrix(own.units, half % 2 * size, 1, simd.WIDTH)
    return Matrix(own.units, half % 2 * size, size // simd.WIDTH, 1)


@routine
def _one_member(own: _Perceptrons, inputs: Matrix, rows: int, outputs: Matrix) -> None:
    """Compute rows that share their member, with each vector across the rows."""
    copy_rows(inputs, rows, _layer(own, 0).inputs, _units(own, 0, True))
    for depth in range(len(own.layers)):
        source, target = _units(own, depth, True), _units(own, depth + 1, True)
        across_rows(source, own.weights, _layer(own, depth), own.pack_members[0], target)
    last = len(own.layers)
    copy_rows(_units(own, last, True), rows, _layer(own, last - 1).outputs, outputs)


@routine
def _any_members(own: _Perceptrons, inputs: Matrix, first: int, rows: int, outputs: Matrix) -> None:
    """Compute rows with each vector along the units. An Elman layer also reads its last outputs."""
    state = own.state
    copy_rows(
        inputs, rows, own.wires.inputs.shape[1 if own.wires.packed else 2], _units(own, 0, False)
    )
    offset = 0
    for depth in range(len(own.layers)):
        layer = _layer(own, depth)
        source, target = _units(own, depth, False), _units(own, depth + 1, False)
        recurrent = offset < state.shape[1]
        for row in range(rows if recurrent else 0):
            kept = Matrix(state, own.wires.lanes[first + row] * state.shape[1] + offset, 0, 1)
            end = source.start + row * source.row_step + layer.inputs - layer.outputs
            copy_rows(kept, 1, layer.outputs, Matrix(own.units, end, 0, 1))
        along_units(source, rows, own.weights, layer, own.pack_members, target)
        for row in range(rows if recurrent else 0):
            kept = Matrix(state, own.wires.lanes[first + row] * state.shape[1] + offset, 0, 1)
            new = Matrix(own.units, target.start + row * target.row_step, 0, 1)
            copy_rows(new, 1, layer.outputs, kept)
        offset += layer.outputs
    last = len(own.layers)
    copy_rows(_units(own, last, False), rows, _layer(own, last - 1).outputs, outputs)


@callback
def _forward(table: Table, count: int) -> None:
    own = unpack(table, _Perceptrons)
    wires = own.wires
    for first in range(0, count, simd.WIDTH):
        rows = min(simd.WIDTH, count - first)
        alike = True
        for row in range(rows):
            own.pack_members[row] = own.members[np.uint64(wires.lanes[np.uint64(first + row)])]
            alike &= own.pack_members[row] == own.pack_members[0]
        inputs = pack_of(wires.inputs, first // simd.WIDTH, wires.packed)
        outputs = pack_of(wires.outputs, first // simd.WIDTH, wires.packed)
        if alike and rows >= FEWEST_ACROSS and not own.state.shape[1]:
            _one_member(own, inputs, rows, outputs)
        else:
            _any_members(own, inputs, first, rows, outputs)
