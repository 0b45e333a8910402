"""The noise of a user's simulator, which follows each episode's seed alone."""

import numpy as np

BLOCK_NUMBERS = 256  # that are drawn at once for a lane, since a call for each step would be slow


def block_steps(noise_size: int) -> int:
    """Return for how many steps one block of noise lasts."""
    return max(1, BLOCK_NUMBERS // noise_size)


def state_of(rng: np.random.Generator) -> np.ndarray:
    """Return the state of one of NumPy's default generators, as 32 bytes."""
    state = rng.bit_generator.state["state"]
    return np.frombuffer(state["state"].to_bytes(16) + state["inc"].to_bytes(16), np.uint8)


def draw_blocks(generators: np.ndarray, blocks: np.ndarray, lanes: np.ndarray) -> None:
    """Fill these lanes' blocks with standard normal numbers, and move their generators on."""
    rng = np.random.default_rng(0)
    first_with: dict[bytes, int] = {}  # Lanes that play one seed get the same numbers.
    for lane in lanes.tolist():
        state = generators[lane].tobytes()
        if (twin := first_with.setdefault(state, lane)) != lane:
            blocks[lane] = blocks[twin]
            generators[lane] = generators[twin]
            continue
        numbers = {"state": int.from_bytes(state[:16]), "inc": int.from_bytes(state[16:])}
        rng.bit_generator.state = {**rng.bit_generator.state, "state": numbers}
        rng.standard_normal(out=blocks[lane])
        generators[lane] = state_of(rng)
