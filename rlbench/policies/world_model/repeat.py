"""Acting on every step, but deciding only on some."""

from collections.abc import Callable

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch


class Repeater:
    """Holds each lane's decision for `every` steps, counted from the start of its episode."""

    def __init__(self, every: int, lanes: int) -> None:
        self.every = every
        self.steps = 0
        self.phases = np.zeros(lanes, dtype=np.int64)
        self.in_step = True  # whether all lanes are due at the same steps
        self.held: Batch = None

    def restart(self, lanes: np.ndarray) -> None:
        """Make these lanes decide on their next step."""
        self.phases[lanes] = self.steps % self.every
        self.in_step = False

    def __call__(
        self, decide: Callable[[Batch, np.ndarray], Batch], observations: Batch, lanes: np.ndarray
    ) -> Batch:
        """Return each lane's decision, which is a new one for those that are due."""
        phase = self.steps % self.every
        self.steps += 1
        if self.in_step and not phase:
            self.held = decide(observations, lanes)
            self.lanes = lanes
        if self.in_step and len(lanes) == len(self.lanes):
            return self.held
        if not self.in_step and len(due := np.flatnonzero(self.phases[lanes] == phase)):
            decided = decide(spaces.take(observations, due), lanes[due])
            self.held = spaces.map_batch(np.copy, self.held)  # its last step may have been kept
            spaces.put(self.held, self.lanes.searchsorted(lanes[due]), decided)
        return spaces.take(self.held, self.lanes.searchsorted(lanes))
