"""Gymnasium's own CarRacing, which is spared drawing the frames that a policy will not look at.

Drawing is most of its time and changes nothing in the game, so every return stays the same to the
last bit. A test holds that.
"""

import numpy as np

from rlbench.envs.backends.gymnasium import GymnasiumBatch
from rlbench.envs.batch import Batch, Step, View


class SparingCarRacing(GymnasiumBatch):
    """Repeats the last frame on the steps that the policy's view leaves out."""

    every = 1

    def offer_view(self, view: View) -> None:
        self.every = view.every

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        unseen = [lane for lane in lanes if (self.clocks[lane] + 1) % self.every]
        games = [self.envs[lane].unwrapped for lane in unseen]
        for game in games:
            game._render = lambda _, frame=game.state: frame.copy()
        try:
            return super().step(actions, lanes)
        finally:
            for game in games:
                del game._render
