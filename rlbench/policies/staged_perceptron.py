"""A perceptron of one shape as staged code, for packs whose 16 rows share their member.

A vector here holds one unit of 16 rows, so a narrow layer costs no more than it has units. The
order of addition is that of `kernels/dense.py`, and so are the bits.
"""

import functools
from collections.abc import Iterable

import numpy as np

from rlbench.kernels import simd, staged
from rlbench.kernels.dense import ACTIVATIONS, Layer

BLOCK = 8 if simd.ROOMY else 4  # So many units' sums fit in the registers.
UNROLLED = 256  # A layer with at most so many weights has no loops.


@functools.lru_cache(64)
def build(layers: tuple[Layer, ...]) -> staged.Function:
    """Return the forward pass of so many packs. It skips those whose member is negative.

    Its arrays are the packs' members, the weights, the inputs, the outputs, and room for the
    hidden units of one pack.
    """

    def forward(
        packs: staged.Index,
        members: staged.Integers,
        weights: staged.Memory,
        inputs: staged.Memory,
        outputs: staged.Memory,
        hidden: staged.Memory,
    ) -> None:
        for pack in staged.loop(packs):
            member = members[pack]
            with staged.when(~(member < 0)):
                source = inputs.at(pack * layers[0].inputs)
                for layer in layers[:-1]:
                    _apply(layer, weights, member, source, hidden)
                    source, hidden = hidden, hidden.at(layer.outputs)
                _apply(layers[-1], weights, member, source, outputs.at(pack * layers[-1].outputs))

    return staged.build(forward, "i8", "f4", "f4", "f4", "f4")


def _apply(
    layer: Layer,
    weights: staged.Memory,
    member: staged.Index,
    source: staged.Memory,
    target: staged.Memory,
) -> None:
    base = member * ((layer.inputs + 1) * layer.width) + layer.start

    def each(count: int) -> Iterable[staged.Index | int]:
        return range(count) if layer.inputs * layer.outputs <= UNROLLED else staged.loop(count)

    def block(first: staged.Index | int, size: int) -> None:
        def row(index: staged.Index | int) -> np.ndarray:
            start = base + first + index * layer.width
            return np.array([weights.repeated(start + unit) for unit in range(size)])

        sums = staged.Variable(np.zeros(size))
        for index in each(layer.inputs):
            sums.set(sums.get() + row(index) * source[index])
        totals = sums.get() + row(layer.inputs)
        target.at(first).write(_activated(total, layer.activation) for total in totals)

    blocks, rest = divmod(layer.outputs, BLOCK)
    for number in each(blocks):
        block(number * BLOCK, BLOCK)
    if rest:
        block(blocks * BLOCK, rest)


def _activated(x: staged.Vector, activation: int) -> staged.Number:
    if activation == ACTIVATIONS["relu"]:
        return staged.maximum(x, 0.0)
    return staged.tanh(x) if activation == ACTIVATIONS["tanh"] else x
