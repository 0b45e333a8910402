"""The kwargs `weak_motor` and `motor_strength`, which rlbench adds to some of Gymnasium's tasks.

The weak motor's action is brought within its bounds and multiplied by the strength. The task sees
only the product, so its cost of control falls too.
"""

from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.base import check_number


class Weakness(NamedTuple):
    """The two kwargs."""

    weak_motor: int | None = None  # an action's index
    motor_strength: float = 0.0  # the share of that motor's torque that is left

    @classmethod
    def taken_from(cls, kwargs: dict[str, Any]) -> Self:
        """Remove the two from a task's kwargs, and return them."""
        return cls(**{key: kwargs.pop(key) for key in cls._fields if key in kwargs})

    def strengths(self, motors: int) -> np.ndarray:
        """Return the share that is left to each of so many motors."""
        motor, strength = (np.asarray(value).tolist() for value in self)
        check_number("motor_strength", strength, 0.0, 1.0)
        shares = np.ones(motors, np.float32)
        if motor is not None:
            check_number("weak_motor", motor, 0, motors - 1)
            shares[motor] = strength
        return shares

    def applied_to(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        """Return one of Gymnasium's environments with this weakness."""
        space = env.action_space
        assert isinstance(space, Box)
        strengths = self.strengths(len(space.low))
        if self.weak_motor is None:
            return env

        def weakened(action: np.ndarray) -> np.ndarray:
            weak = np.clip(action, space.low, space.high) * strengths
            return np.where(strengths < 1, weak, action)

        return gymnasium.wrappers.TransformAction(env, weakened, space)
