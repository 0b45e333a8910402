"""NumPy's default generators for many seeds at once.

`np.random.default_rng` spends 20 µs on hashing a seed, which is as long as a hundred steps of a
simple simulator take. The kernel here gives the same words as `np.random.SeedSequence` does.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from rlbench.kernels.jit import inline, kernel

WORD = 2**32 - 1
POOL = 4  # words
# The first key of a hash, and the factor that leads from one key to the next.
KEYS_IN = (0x43B0D7E5, 0x931E8875)
KEYS_OUT = (0x8B51F9DD, 0x58F38DED)
MIXING = (0xCA01F9DD, 0x4973F715)


class _Hashed(ISeedSequence):
    """A seed whose state for a PCG64 has been found already."""

    def __init__(self, state: np.ndarray) -> None:
        self.state = state

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return self.state


def default_rngs(seeds: np.ndarray) -> Iterator[np.random.Generator]:
    """Yield for each seed a generator that draws what `np.random.default_rng` would."""
    if seeds.dtype != np.int64 or (seeds < 0).any():
        return (np.random.default_rng(int(seed)) for seed in seeds)
    states = _states(np.ascontiguousarray(seeds)).view(np.uint64)
    return (np.random.Generator(np.random.PCG64(_Hashed(state))) for state in states)  # type: ignore[arg-type]


@inline
def _folded(number: int) -> int:
    word = number & WORD
    return word ^ (word >> 16)


@inline
def _hashed(word: int, key: int, factor: int) -> tuple[int, int]:
    """Return the hash of a word, and the key for the next one."""
    next_key = (key * factor) & WORD
    return _folded((word ^ key) * next_key), next_key


@kernel
def _states(seeds: np.ndarray) -> np.ndarray:
    """Hash each seed into a pool, mix each of its words into the others, and hash it out twice."""
    states = np.empty((len(seeds), 2 * POOL), np.uint32)
    pool = np.empty(POOL, np.int64)
    for row, seed in enumerate(seeds):
        key, factor = KEYS_IN
        for place in range(POOL):
            pool[place], key = _hashed(seed & WORD, key, factor)
            seed >>= 32
        for source in range(POOL):
            for target in range(POOL):
                if source != target:
                    word, key = _hashed(pool[source], key, factor)
                    pool[target] = _folded(MIXING[0] * pool[target] - MIXING[1] * word)
        key, factor = KEYS_OUT
        for place in range(2 * POOL):
            states[row, place], key = _hashed(pool[place % POOL], key, factor)
    return states
