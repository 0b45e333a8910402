"""A dense layer with a ReLU on frames of bytes, which skips each pixel that equals the one above.

A pixel is the sum of the changes down its column. So the layer gives the same outputs from those
changes, if each one's weight is the sum of the weights from its pixel downwards. In a drawn picture
most changes are zero. Every frame adds its terms in the order of its pixels, whatever its batch.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from rlbench.kernels import simd
from rlbench.kernels.calls import (
    Bytes2,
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
from rlbench.kernels.records import lowest, routine

UNITS = 4 * simd.WIDTH  # whose sums stay in registers
BLOCK = 64  # pixels, whose weights stay in the nearest cache while one frame after another is read
CHANGES = np.arange(-255, 256, dtype=np.float32)  # Looking one up is quicker than converting it.


class FrameLayer:
    """The weights of such a layer, which all frames share."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, rows: int) -> None:
        """`weights` is (numbers of a frame, units), for frames of so many rows."""
        numbers, units = weights.shape
        self._row_bytes = numbers // rows
        self.width = -(-units // UNITS) * UNITS  # of the outputs, whose spare columns are zero
        self._bias = simd.aligned_zeros((self.width,))
        self._bias[:units] = bias
        padded = -(-numbers // BLOCK) * BLOCK
        self._weights = simd.aligned_zeros((self.width // UNITS, padded, UNITS))
        downwards = np.array(weights, float, order="C")
        by_row = downwards.reshape(rows, -1)
        for row in reversed(range(rows - 1)):  # NumPy's cumsum takes ten times as long.
            by_row[row] += by_row[row + 1]
        for group, first in enumerate(range(0, units, UNITS)):
            self._weights[group, :numbers, : units - first] = downwards[:, first : first + UNITS]

    def bind(self, frames: np.ndarray, places: np.ndarray, outputs: np.ndarray) -> Call:
        """Return the call that fills so many rows of outputs, from the flat frames at `places`."""
        numbers = self._weights.shape[1]
        arguments = _Arguments(
            frames=frames,
            places=places,
            outputs=outputs,
            weights=self._weights,
            bias=self._bias,
            row_bytes=self._row_bytes,
            copies=np.zeros((len(places), self._row_bytes + numbers), np.uint8),
            changed=np.zeros((numbers // BLOCK, len(places)), np.int64),
        )
        return _forward.bind(arguments)


class _Arguments(NamedTuple):
    """The arguments of `_forward`."""

    frames: Bytes2
    places: Ints
    outputs: Floats2
    weights: Floats3  # (groups of units, numbers of a frame, units)
    bias: Floats
    row_bytes: int
    copies: Bytes2  # of the frames, under a black row, and padded to whole blocks
    changed: Ints2  # (blocks, frames), with a bit for each pixel


@simd.intrinsic
def _differences(_: Any, array: Any, first: Any, second: Any) -> Any:
    """Return a bit for each byte in which two blocks of an array differ, given their offsets."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        kind = ir.VectorType(ir.IntType(8), BLOCK).as_pointer()
        blocks = [builder.bitcast(builder.gep(data, [offset]), kind) for offset in values[1:]]
        unequal = builder.icmp_unsigned("!=", *(builder.load(at, align=1) for at in blocks))
        return builder.bitcast(unequal, ir.IntType(BLOCK))

    return types.int64(array, types.intp, types.intp), emit


@routine
def _find_changes(own: _Arguments, row: int) -> None:
    frame = own.frames[own.places[row]]
    copy = own.copies[row, own.row_bytes :]
    for byte in range(len(frame)):
        copy[byte] = frame[byte]
    for block in range(len(own.changed)):
        own.changed[block, row] = _differences(copy, block * BLOCK, block * BLOCK - own.row_bytes)


@routine
def _add_block(own: _Arguments, group: int, block: int, row: int) -> None:
    """Add the terms of one block of a frame's pixels to one group of its units."""
    at = row * own.outputs.shape[1] + group * UNITS
    a = simd.load(own.outputs, at)
    b = simd.load(own.outputs, at + simd.WIDTH)
    c = simd.load(own.outputs, at + 2 * simd.WIDTH)
    d = simd.load(own.outputs, at + 3 * simd.WIDTH)
    weights = own.weights[group, block * BLOCK :]
    above = own.copies[row, block * BLOCK :]
    below = above[own.row_bytes :]
    changed = own.changed[block, row]
    while changed:
        pixel = lowest(changed)
        changed &= changed - 1
        difference = np.int64(below[np.uint64(pixel)]) - np.int64(above[np.uint64(pixel)])
        change = simd.load_repeated(CHANGES, 255 + difference)
        a += change * simd.load(weights, pixel * UNITS)
        b += change * simd.load(weights, pixel * UNITS + simd.WIDTH)
        c += change * simd.load(weights, pixel * UNITS + 2 * simd.WIDTH)
        d += change * simd.load(weights, pixel * UNITS + 3 * simd.WIDTH)
    simd.store(own.outputs, at, a)
    simd.store(own.outputs, at + simd.WIDTH, b)
    simd.store(own.outputs, at + 2 * simd.WIDTH, c)
    simd.store(own.outputs, at + 3 * simd.WIDTH, d)


@callback
def _forward(table: Table, count: int) -> None:
    own = unpack(table, _Arguments)
    width = own.outputs.shape[1]
    for row in range(count):
        _find_changes(own, row)
        for unit in range(0, width, simd.WIDTH):
            simd.store(own.outputs, row * width + unit, simd.load(own.bias, unit))
    for group in range(len(own.weights)):
        for block in range(len(own.changed)):
            for row in range(count):
                _add_block(own, group, block, row)
    for at in range(0, count * width, simd.WIDTH):
        simd.store(own.outputs, at, max(simd.load(own.outputs, at), 0.0))
