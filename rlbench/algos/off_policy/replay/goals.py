"""A goal environment's own reward function, on the flat inputs that the replay holds."""

from typing import Any

import numpy as np

from rlbench.algos.gradient.inputs import GOALS, InputLayout
from rlbench.algos.off_policy.replay.transitions import Hindsight
from rlbench.envs.backends import instances
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.rollout.shaping import Shaping


def make_hindsight(
    settings: EnvSettings, info: EnvInfo, layout: InputLayout, share: float
) -> Hindsight:
    space: Any = info.observation_space
    achieved, desired = map(layout.place_of, GOALS)
    env = instances.make(settings, settings.variants[0])
    shaping = Shaping.of(settings.shaping, None)

    def ask(name: str, have: np.ndarray, want: np.ndarray) -> np.ndarray:
        goal = space["desired_goal"]
        scale = 255 if goal.dtype == np.uint8 else 1  # undo what flattening did
        have, want = ((scale * rows).reshape(-1, *goal.shape) for rows in (have, want))
        answer = np.asarray(env.get_wrapper_attr(name)(have, want, {}))
        if answer.shape != (len(have),) and (answer.ndim or name == "compute_reward"):
            raise InputError(
                f"algo.her: {name} must take batches of goals, and answer once for each."
            )
        return np.broadcast_to(answer, len(have))

    def reward(have: np.ndarray, want: np.ndarray) -> np.ndarray:
        return shaping.shape(ask("compute_reward", have, want))

    def reached(have: np.ndarray, want: np.ndarray) -> np.ndarray:
        return ask("compute_terminated", have, want).astype(bool)

    knows_ends = env.has_wrapper_attr("compute_terminated")
    return Hindsight(share, achieved, desired, reward, reached if knows_ends else None)
