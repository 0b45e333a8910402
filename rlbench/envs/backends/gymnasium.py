"""Any Gymnasium environment as a BatchEnv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete
from gymnasium.wrappers import TimeLimit

from rlbench.envs import spaces
from rlbench.envs.backends.instance_batch import InstanceBatch
from rlbench.envs.batch import Batch, EnvInfo, Step

GOAL_KEYS = {"observation", "achieved_goal", "desired_goal"}


class GymnasiumBatch(InstanceBatch):
    """One Gymnasium environment per lane."""

    def describe(self, env: Any) -> EnvInfo:
        space = env.observation_space
        has_goals = (
            isinstance(space, Dict)
            and set(space) == GOAL_KEYS
            and env.has_wrapper_attr("compute_reward")
        )
        return EnvInfo(space, env.action_space, _limit(env), has_goals=has_goals)

    def first_batch(self, observations: Sequence[Any], infos: Sequence[Any]) -> Batch:
        return spaces.stack(self.known.observation_space, observations)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        rows = actions.tolist() if isinstance(self.known.action_space, Discrete) else actions
        seen, rewards, terminated, truncated, infos = zip(*self.step_each(rows, lanes), strict=True)
        batch = spaces.stack(self.known.observation_space, seen)
        reward = self.marked(np.array(rewards, dtype=np.float64).reshape(len(lanes)), batch, lanes)
        success = None
        if any("is_success" in info for info in infos):
            success = np.array([bool(info.get("is_success")) for info in infos])
        return Step(batch, reward, np.array(terminated, bool), np.array(truncated, bool), success)


def _limit(env: Any) -> int | None:
    while env is not None:
        if isinstance(env, TimeLimit):
            return int(env._max_episode_steps)
        env = getattr(env, "env", None)
    return None
