"""Acting on every step, but deciding only on some."""

from collections.abc import Callable

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch


class Repeater:
    """Holds each lane's decision for `every` steps, counted from the start of its episode."""

    def __init__(self, every: int, lanes: int) -> None:
        self.every, self.steps = every, 0
        self.phases = np.zeros(lanes, dtype=np.int64)
        self.held: Batch = None

    def restart(self, lanes: np.ndarray) -> None:
        self.phases[lanes] = self.steps % self.every

    def __call__(
        self, decide: Callable[[Batch, np.ndarray], Batch], observations: Batch, lanes: np.ndarray
    ) -> Batch:
        (due,) = (self.phases[lanes] == self.steps % self.every).nonzero()
        self.steps += 1
        if len(due) == len(lanes):
            self.held, self.lanes = decide(observations, lanes), lanes
        elif len(due):
            decided = decide(spaces.take(observations, due), lanes[due])
            spaces.put(self.held, self.lanes.searchsorted(lanes[due]), decided)
        return spaces.take(self.held, self.lanes.searchsorted(lanes))
