"""Staging: plain Python that writes vector code as it runs.

A `Vector` stands for one number in each of 16 lanes. Its operators do not compute, but write an
instruction. Numbers that are known stay Python floats, and x·0, x·1 and x+0 fold away. So running a
function on a model unrolls its loops and drops its zeros. Vectors can be the elements of NumPy
arrays of `dtype=object`, which gives them `@`, `np.cross` and slices.

    def double(count, values):
        for pack in staged.loop(count):
            values[pack] = 2 * values[pack]

    staged.build(double, "f4").bind(values)(len(values))

Building takes a fraction of Numba's time, and the result is cached on disk by its instructions.
"""

from rlbench.kernels.staged.control import Integers, Kept, Memory, Variable, loop, repeat, when
from rlbench.kernels.staged.machine import Function, Stages, build
from rlbench.kernels.staged.values import (
    Flag,
    Index,
    Mask,
    Number,
    Vector,
    clip,
    first_lanes,
    floor,
    maximum,
    minimum,
    select,
    sincos,
    sqrt,
    tanh,
)

__all__ = [
    "Flag",
    "Function",
    "Index",
    "Integers",
    "Kept",
    "Mask",
    "Memory",
    "Number",
    "Stages",
    "Variable",
    "Vector",
    "build",
    "clip",
    "first_lanes",
    "floor",
    "loop",
    "maximum",
    "minimum",
    "repeat",
    "select",
    "sincos",
    "sqrt",
    "tanh",
    "when",
]
