"""Perceptrons and Elman networks, on flat parameter vectors.

A vector holds each layer in turn, as an (inputs + 1, outputs) matrix whose last row is the bias.
"""

import itertools
from typing import NamedTuple

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.calls import (
    Address,
    Call,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Table,
    call,
    callback,
    unpack,
)
from rlbench.kernels.dense import Dense, Layer, Matrix, along_units, copy_rows
from rlbench.kernels.records import routine, subroutine
from rlbench.policies import staged_perceptron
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
        self._layers = tuple(table)

    def start(self, members: np.ndarray) -> None:
        self.begin(members, np.zeros((len(members), sum(self.state_sizes)), np.float32))

    def memory(self) -> dict[str, np.ndarray]:
        edges = itertools.pairwise([0, *itertools.accumulate(self.state_sizes)])
        return {f"hidden_{depth}": self.state[:, a:b] for depth, (a, b) in enumerate(edges)}

    def bind(self, wires: Wires) -> Call:
        widest = max(simd.padded(max(layer.inputs, layer.outputs)) for layer in self._layers)
        pack_members = np.zeros(len(wires.inputs), np.int64)
        across = None
        if wires.packed and not self.state_sizes and self._can_fill_a_pack():
            hidden = simd.aligned_zeros((sum(layer.outputs for layer in self._layers), simd.WIDTH))
            arrays = pack_members, self._weights, wires.inputs, wires.outputs, hidden
            across = staged_perceptron.build(self._layers).bind(*arrays)
        arguments = _Perceptrons(
            wires=wires,
            inputs=self.inputs,
            outputs=self.outputs,
            weights=self._weights,
            layers=np.array(self._layers),
            members=self.members,
            state=self.state,
            across=across.address if across else Address(0, 0),
            pack_members=pack_members,
            row_members=np.zeros(simd.WIDTH, np.int64),
            units=simd.aligned_zeros((2, widest * simd.WIDTH)),
        )
        return _forward.bind(arguments, across)

    def _can_fill_a_pack(self) -> bool:
        return bool(np.bincount(self.members).max() >= FEWEST_ACROSS)


class _Perceptrons(NamedTuple):
    """The arguments of the forward pass."""

    wires: Wires
    inputs: int
    outputs: int
    weights: Floats
    layers: Ints2  # a `Layer` in each row
    members: Ints
    state: Floats2  # the last outputs of every hidden layer, if they are recurrent
    across: Address  # of the staged pass, or zeros
    pack_members: Ints  # the member of each pack that is left to that pass, or -1
    row_members: Ints  # This and the next are scratch for one pack.
    units: Floats2  # The layers read and write its two rows in turn.


@routine
def _units(own: _Perceptrons, depth: int) -> Matrix:
    """Return where the inputs of a layer lie."""
    size = own.units.shape[1]
    return Matrix(own.units, depth % 2 * size, size // simd.WIDTH, 1)


@subroutine
def _row_by_row(table: Table, pack: int, rows: int) -> None:
    """Compute a pack with each vector along the units. Elman layers also read their state."""
    own = unpack(table, _Perceptrons)
    wires, state = own.wires, own.state
    lanes = wires.lanes[pack * simd.WIDTH :]
    for row in range(rows):
        own.row_members[row] = own.members[lanes[row]]
    copy_rows(pack_of(wires.inputs, pack, wires.packed), rows, own.inputs, _units(own, 0))
    offset = 0  # of the layer's part of the state
    for depth in range(len(own.layers)):
        fields = own.layers[depth]
        layer = Layer(fields[0], fields[1], fields[2], fields[3], fields[4])
        source, target = _units(own, depth), _units(own, depth + 1)
        recurrent_rows = rows if offset < state.shape[1] else 0
        for row in range(recurrent_rows):
            kept = Matrix(state, lanes[row] * state.shape[1] + offset, 0, 1)
            end = source.start + row * source.row_step + layer.inputs - layer.outputs
            copy_rows(kept, 1, layer.outputs, Matrix(own.units, end, 0, 1))
        along_units(source, rows, own.weights, layer, own.row_members, target)
        for row in range(recurrent_rows):
            kept = Matrix(state, lanes[row] * state.shape[1] + offset, 0, 1)
            new = Matrix(own.units, target.start + row * target.row_step, 0, 1)
            copy_rows(new, 1, layer.outputs, kept)
        offset += layer.outputs
    outputs = pack_of(wires.outputs, pack, wires.packed)
    copy_rows(_units(own, len(own.layers)), rows, own.outputs, outputs)


@routine
def _shared_member(own: _Perceptrons, first: int, rows: int) -> int:
    """Return the member for whom all these rows act, or -1 if there are several."""
    lanes = own.wires.lanes
    member = own.members[np.uint64(lanes[np.uint64(first)])]
    differences = 0
    for row in range(first, first + rows):
        differences |= own.members[np.uint64(lanes[np.uint64(row)])] ^ member
    return -1 if differences else member


@callback
def _forward(table: Table, count: int) -> None:
    own = unpack(table, _Perceptrons)
    packs = (count + simd.WIDTH - 1) // simd.WIDTH
    for pack in range(packs):
        rows = min(simd.WIDTH, count - pack * simd.WIDTH)
        own.pack_members[pack] = -1
        if own.across.function and rows >= FEWEST_ACROSS:
            own.pack_members[pack] = _shared_member(own, pack * simd.WIDTH, rows)
        if own.pack_members[pack] < 0:
            _row_by_row(table, pack, rows)
    if own.across.function:
        call(own.across, packs)
