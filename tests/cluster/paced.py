"""An environment that the tests can hold back, so that a run is in its middle when they act."""

import time
from pathlib import Path

import numpy as np

from tests.mine import Point


class Paced(Point):
    """Slow while a file such as `brake0` exists. With `ballast`, it fills so many megabytes."""

    def __init__(self, brake=0, ballast=0):
        super().__init__()
        self.brake, self.ballast = Path(f"brake{brake}"), ballast

    def step(self, action):
        if self.brake.exists():
            time.sleep(0.2)
        if self.ballast and self.seed >= 2**27:
            self.held = np.ones(self.ballast * 2**20, np.uint8)
            time.sleep(60)
        return super().step(action)
