"""NumPy's default generator, PCG64, in staged code: a lane draws what Gymnasium's would."""

import numpy as np

from rlbench.kernels.pcg import MULTIPLIER
from rlbench.kernels.staged.code import current
from rlbench.kernels.staged.control import Memory, loop
from rlbench.kernels.staged.values import Vector

# A 128-bit state and then the increment that each draw adds to it, from their lowest words up.
GENERATOR = np.dtype(("u4", 8))


def words_of(rng: np.random.Generator) -> np.ndarray:
    """Return a `GENERATOR` that goes on where `rng` is."""
    state = rng.bit_generator.state["state"]
    return np.frombuffer((state["inc"] << 128 | state["state"]).to_bytes(32, "little"), "<u4")


def random(generators: Memory, count: int) -> list[Vector]:
    """Return each lane's next few numbers between 0 and 1, as float32."""
    code = current()
    drawn = Memory.scratch(count)
    for lane in loop(code.width):
        words = [generators.at(place).of_lane(lane).address for place in range(8)]
        state = _load(words[:4])
        increment = _load(words[4:])
        for place in range(count):
            product = code.value(f"mul i128 {state}, {MULTIPLIER}")
            state = code.value(f"add i128 {product}, {increment}")
            code.do(f"store float {_output(state)}, ptr {drawn.at(place).of_lane(lane).address}")
        for place, address in enumerate(words[:4]):
            code.do(f"store i32 {_part(state, 32 * place, 'i32')}, ptr {address}")
    return list(drawn.read(count))


def _load(addresses: list[str]) -> str:
    """Return the 128-bit number whose words lie at these addresses."""
    code = current()
    number = "0"
    for place, address in enumerate(addresses):
        word = code.value(f"load i32, ptr {address}")
        wide = code.value(f"zext i32 {word} to i128")
        shifted = code.value(f"shl i128 {wide}, {32 * place}")
        number = code.value(f"or i128 {number}, {shifted}")
    return number


def _part(number: str, lowest_bit: int, kind: str) -> str:
    shifted = current().value(f"lshr i128 {number}, {lowest_bit}")
    return current().value(f"trunc i128 {shifted} to {kind}")


def _output(state: str) -> str:
    """Return a state's number: its halves mixed, and rotated by its top six bits."""
    code = current()
    code.declare("i64", "@llvm.fshr.i64", "i64, i64, i64")
    mixed = code.value(f"xor i64 {_part(state, 64, 'i64')}, {_part(state, 0, 'i64')}")
    turn = _part(state, 122, "i64")
    rotated = code.value(f"call i64 @llvm.fshr.i64(i64 {mixed}, i64 {mixed}, i64 {turn})")
    top = code.value(f"lshr i64 {rotated}, 11")
    number = code.value(f"sitofp i64 {top} to float")
    return code.value(f"fdiv float {number}, {float(2**53)}")
