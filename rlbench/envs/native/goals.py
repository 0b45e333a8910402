"""A point that must go to a goal which it cannot see, after Grbic and Risi (2020)."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.base import check_number
from rlbench.envs.native.packed import Outcome, Pack, StagedEnv
from rlbench.envs.native.seats import Starts
from rlbench.errors import InputError
from rlbench.kernels.staged import clip, sqrt

STRIDE = 0.1  # the most that a step moves along each axis
RADIUS = 0.1  # of the goal
FURTHEST = 1e3  # that a goal may lie along each axis


class Goals(StagedEnv):
    """The point starts at the origin and sees its own place. Each step costs the distance left.

    The state is the place and then the goal, so that all goals share one compiled step.
    """

    observation_space = Box(-np.inf, np.inf, (2,))
    action_space = Box(-1.0, 1.0, (2,))
    max_steps = 20
    lanes_per_task = 4096  # even so, a task takes only milliseconds

    def __init__(self, goal: Any = None) -> None:
        if not isinstance(goal, list) or len(goal) != 2:
            raise InputError(f"env.kwargs.goal: must be a place, as in [0.3,-0.5]; got {goal!r}.")
        for coordinate in goal:
            check_number("goal", coordinate, -FURTHEST, FURTHEST)
        self.goal = goal
        super().__init__()

    def begin(self, seeds: np.ndarray) -> Starts:
        state = np.tile([0.0, 0.0, *self.goal], (len(seeds), 1))
        return Starts.of(state, state[:, :2])

    def move(self, pack: Pack) -> Outcome:
        x, y, goal_x, goal_y = pack.state
        x = x + STRIDE * clip(pack.action[0], -1.0, 1.0)
        y = y + STRIDE * clip(pack.action[1], -1.0, 1.0)
        distance = sqrt((x - goal_x) ** 2 + (y - goal_y) ** 2)
        return Outcome((x, y, goal_x, goal_y), (x, y), -distance, success=distance <= RADIUS)
