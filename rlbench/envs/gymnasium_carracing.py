"""Gymnasium's own CarRacing, which is spared drawing the frames that a policy will not look at.

Drawing is most of its time and changes nothing in the game, so every return stays the same to the
last bit. A test holds that.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.envs.batch import Batch, Step
from rlbench.envs.gymnasium_backend import GymnasiumBatch

if TYPE_CHECKING:
    from rlbench.envs.settings import EnvSettings


class SparingCarRacing(GymnasiumBatch):
    def __init__(self, settings: "EnvSettings", kwargs: dict[str, Any], every: int) -> None:
        super().__init__(settings, kwargs)
        self.every = every

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        unseen = (self.steps + 1) % self.every
        games = [self.envs[lane].unwrapped for lane in lanes] if unseen else []
        for game in games:
            game._render = lambda _, frame=game.state: frame.copy()
        try:
            return super().step(actions, lanes)
        finally:
            for game in games:
                del game._render
