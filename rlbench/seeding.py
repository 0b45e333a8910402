"""Every random draw derives from (seed, purpose, iteration, index), through this module."""

import contextlib
import random
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

# Episode seeds fit an int32, which EnvPool needs. The streams share no value.
MAX_EPISODES = 1_000_000
_TEST = range(MAX_EPISODES)
_VALIDATION = range(2**24, 2**26)
_REVALIDATION = range(2**26, 2**27)
_TRAINING = range(2**27, 2**31)


def generator(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    key = (zlib.crc32(purpose.encode()), *indices)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def generators(
    seed: int, purpose: str, iteration: int, indices: Sequence[int]
) -> Iterator[np.random.Generator]:
    """Yield a generator for each index, valid until the next. Many cost little more than one."""
    source = generator(seed, purpose, iteration).bit_generator
    starts = source.random_raw((max(indices, default=0) + 1, 4))
    bits = np.random.SFC64(0)  # Any four random words are a good state for it.
    state: Any = bits.state
    rng = np.random.Generator(bits)
    for index in indices:
        state["state"]["state"] = starts[index]
        bits.state = state
        yield rng


def derive(seed: int, purpose: str, *indices: int) -> int:
    """An integer seed for a library that makes its own generator."""
    return int(generator(seed, purpose, *indices).integers(1, 2**31))


@contextlib.contextmanager
def lend_global_generators(seed: int) -> Iterator[None]:
    """For libraries that draw from the global generators: seed those, and put them back after."""
    before: Any = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


def training_seeds(seed: int, purpose: str, iteration: int, count: int) -> np.ndarray:
    return _block(_TRAINING, generator(seed, purpose, iteration), count)


def validation_seeds(seed: int, count: int, fresh: bool = False) -> np.ndarray:
    """The same throughout a run. The `fresh` ones never had a say in choosing its policy."""
    return _block(_REVALIDATION if fresh else _VALIDATION, generator(seed, "validation"), count)


def test_seeds(count: int) -> np.ndarray:
    return np.array(_TEST[:count])


def _block(stream: range, rng: np.random.Generator, count: int) -> np.ndarray:
    # Consecutive seeds, because an episode's seed also picks its variant from `env.tasks`.
    return rng.integers(stream.start, stream.stop - MAX_EPISODES) + np.arange(count)
