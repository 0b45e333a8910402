"""The noise behind a saved policy's sampled actions, which follows each episode's seed alone."""

import numpy as np

from rlbench import seeding

BLOCK = 64  # A lane draws for this many steps at once, since a call to its generator is slow.


class EpisodeNoise:
    """Standard normal noise of one shape for each lane and step, whatever the other lanes do."""

    def __init__(self, lanes: int, shape: tuple[int, ...]) -> None:
        self._generators: dict[int, np.random.Generator] = {}
        self._blocks = np.empty((lanes, BLOCK, *shape), np.float32)
        self._used = np.full(lanes, BLOCK)

    def seed(self, lanes: np.ndarray, seeds: np.ndarray) -> None:
        """Begin the noise of the episodes with these seeds."""
        for lane, seed in zip(lanes.tolist(), seeds.tolist(), strict=True):
            self._generators[lane] = seeding.generator(seed, "sampled actions")
        self._used[lanes] = BLOCK

    def __call__(self, lanes: np.ndarray) -> np.ndarray:
        """Return the noise for the next step of these lanes."""
        for lane in lanes[self._used[lanes] == BLOCK].tolist():
            self._generators[lane].standard_normal(dtype=np.float32, out=self._blocks[lane])
            self._used[lane] = 0
        noise: np.ndarray = self._blocks[lanes, self._used[lanes]]
        self._used[lanes] += 1
        return noise

    def many(self, lanes: np.ndarray, steps: int) -> np.ndarray:
        """Return the noise for so many steps, as (lanes, steps, ...). Use either this or a call."""
        noise = np.empty((len(lanes), steps, *self._blocks.shape[2:]), np.float32)
        for lane, own in zip(lanes.tolist(), noise, strict=True):
            self._generators[lane].standard_normal(dtype=np.float32, out=own)
        return noise
