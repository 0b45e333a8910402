"""What a compiled forward pass reads and writes, in the fused loop and outside it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.calls import Call, Floats3, Ints
from rlbench.kernels.dense import Matrix
from rlbench.kernels.jit import inline


class Wires(NamedTuple):
    """A network's inputs and outputs, in packs of 16 rows."""

    inputs: Floats3
    outputs: Floats3
    lanes: Ints  # of each row
    packed: bool  # whether the arrays are (packs, numbers, 16), and not (packs, 16, numbers)


@inline
def pack_of(array: np.ndarray, pack: int, packed: bool) -> Matrix:
    """Return the 16 rows of one pack of a network's inputs or outputs."""
    start = pack * array.shape[1] * array.shape[2]
    if packed:
        return Matrix(array, start, 1, simd.WIDTH)
    return Matrix(array, start, array.shape[2], 1)


class CompiledNetwork(ABC):
    """A population of networks whose forward pass is a `Call`, so that it can be fused."""

    bounded: bool  # whether its outputs lie in [-1, 1] already
    inputs: int
    outputs: int
    members: np.ndarray  # of each lane
    state: np.ndarray  # a row for each lane, which is zero when an episode begins
    _rows: tuple[Wires, Call] | None = None

    @abstractmethod
    def bind(self, wires: Wires) -> Call:
        """Return the forward pass of the first so many rows, which holds until the next `start`."""

    def begin(self, members: np.ndarray, state: np.ndarray) -> None:
        """Take the member and the zeroed state of each lane. A subclass's `start` calls this."""
        self.members = np.ascontiguousarray(members, np.int64)
        self.state = state
        self._rows = None

    def restart(self, lanes: np.ndarray) -> None:
        self.state[lanes] = 0

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the outputs for rows of inputs. They are valid until the next call."""
        if self._rows is None:
            packs = simd.padded(len(self.members)) // simd.WIDTH
            wires = Wires(
                inputs=np.zeros((packs, simd.WIDTH, self.inputs), np.float32),
                outputs=np.zeros((packs, simd.WIDTH, self.outputs), np.float32),
                lanes=np.zeros(packs * simd.WIDTH, np.int64),
                packed=False,
            )
            self._rows = wires, self.bind(wires)
        wires, forward = self._rows
        count = len(lanes)
        wires.inputs.reshape(-1, self.inputs)[:count] = inputs
        wires.lanes[:count] = lanes
        forward(count)
        return wires.outputs.reshape(-1, self.outputs)[:count]
