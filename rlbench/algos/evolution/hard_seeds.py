"""The episodes on which a population does worst, kept to be played again.

A fault that shows in one episode of thirty is missing from most generations, so selection would
trade it for any small gain. After Jiang et al. (2021), with the return as the priority.
"""

import numpy as np

TURN = 8  # generations until a seed that stays hard is played again


class HardSeeds:
    """Gives `count` seeds a generation, in turn. A seed stays until harder ones crowd it out."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.returns: dict[int, float] = {}  # the population's mean, from the longest unplayed on

    def due(self) -> np.ndarray:
        """Return the seeds whose turn it is."""
        return np.array(list(self.returns)[: self.count], dtype=np.int64)

    def record(self, seeds: np.ndarray, returns: np.ndarray) -> None:
        """Keep the hardest seeds. `returns` has a row per candidate, and a column per seed."""
        if not self.count:
            return
        for seed, column in zip(seeds.tolist(), returns.T, strict=True):
            self.returns.pop(seed, None)
            if len(finite := column[np.isfinite(column)]):
                self.returns[seed] = float(finite.mean())
        for seed in sorted(self.returns, key=self.returns.__getitem__)[TURN * self.count :]:
            del self.returns[seed]

    def state(self) -> list[tuple[int, float]]:
        return list(self.returns.items())

    def restore(self, state: list[tuple[int, float]]) -> None:
        self.returns = dict(state)
