"""NumPy's default generator, PCG64, inside a kernel: a lane draws what Gymnasium's would."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from rlbench.kernels import simd
from rlbench.kernels.records import Ref, record, routine

# The halves of a 128-bit state, and of the increment that each draw adds to it.
GENERATOR = record(high="u8", low="u8", step_high="u8", step_low="u8")
MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


def state_of(rng: np.random.Generator) -> tuple[int, ...]:
    """The fields of a `GENERATOR` that goes on where `rng` is."""
    state = rng.bit_generator.state["state"]
    return (*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64))


@simd.intrinsic
def _next_state(_: Any, high: Any, low: Any, step_high: Any, step_low: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        parts = [builder.zext(value, wide) for value in values]
        state, step = (builder.or_(builder.shl(parts[i], wide(64)), parts[i + 1]) for i in (0, 2))
        state = builder.add(builder.mul(state, wide(MULTIPLIER)), step)
        halves = [builder.trunc(x, ir.IntType(64)) for x in (builder.lshr(state, wide(64)), state)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(high, low, step_high, step_low), emit


@routine
def uniform(rng: Ref, low: float, high: float) -> float:
    rng.high, rng.low = _next_state(rng.high, rng.low, rng.step_high, rng.step_low)
    mixed, turn = rng.high ^ rng.low, rng.high >> np.uint64(58)
    output = (mixed >> turn) | (mixed << (np.uint64(64) - turn & np.uint64(63)))
    return low + (high - low) * (float(output >> np.uint64(11)) * 2.0**-53)
