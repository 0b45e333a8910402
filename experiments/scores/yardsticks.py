"""The returns that count as 0 and as 1 on each task of `experiment=untuned`.

0 is the mean of uniformly random play, which obeys a task's action mask.
"""

from typing import NamedTuple

PRESET = "A preset of version 0.2.0"
OPTIMUM = "The optimum, by dynamic programming"


class Yardstick(NamedTuple):
    """The ends of a task's scale."""

    random: float
    best: float
    source: str  # of `best`
    unseen: bool = False  # whether the task is kept out of all tuning

    def score(self, mean_return: float) -> float:
        """Return where a return lies on the scale, clipped to its ends."""
        return min(max((mean_return - self.random) / (self.best - self.random), 0.0), 1.0)


YARDSTICKS = {
    "pendulum": Yardstick(-1208, -138, PRESET),
    "mountaincar": Yardstick(-33, 94.5, PRESET),
    "lander_discrete": Yardstick(-192, 286, PRESET),
    "hopper": Yardstick(17, 3312, PRESET),
    "bakery": Yardstick(6922, 14_465, OPTIMUM),
    "doorkey": Yardstick(0.02, 0.96, "A way of 11 steps"),
    "minatar": Yardstick(0.4, 17, "The best of Young and Tian 2019, after 5M steps"),
    "FrozenLake8x8-v1": Yardstick(0.001, 0.913, OPTIMUM),
    "acrobot": Yardstick(-487, -84, PRESET, unseen=True),
    "walker": Yardstick(-101, 320, PRESET, unseen=True),
    "Taxi-v4": Yardstick(-191, 7.93, OPTIMUM, unseen=True),
    "dmc": Yardstick(4, 722, "Palenicek et al. 2025, after 100k steps", unseen=True),
}
