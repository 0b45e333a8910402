"""Acting on every step, but deciding only on some."""

from collections.abc import Callable

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch


class Repeater:
    """For one batch of episodes, which start together."""

    def __init__(self, every: int) -> None:
        self.every = every
        self.steps = 0
        self.decided = False  # whether the last actions were new

    def __call__(
        self, decide: Callable[[Batch, np.ndarray], Batch], observations: Batch, lanes: np.ndarray
    ) -> Batch:
        self.decided = self.steps % self.every == 0
        self.steps += 1
        if self.decided:
            self.actions, self.lanes = decide(observations, lanes), lanes
        return spaces.take(self.actions, self.lanes.searchsorted(lanes))
