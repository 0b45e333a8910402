"""Any Gymnasium environment as a BatchEnv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete
from gymnasium.wrappers import TimeLimit

from rlbench import notices
from rlbench.envs import contract, spaces
from rlbench.envs.backends.instance_batch import InstanceBatch
from rlbench.envs.batch import Batch, EnvInfo, Step

GOAL_KEYS = {"observation", "achieved_goal", "desired_goal"}


class GymnasiumBatch(InstanceBatch):
    """One Gymnasium environment per lane."""

    allowed: np.ndarray | None = None  # (lanes, choices), once the environment has given a mask

    def describe(self, env: Any) -> EnvInfo:
        space = env.observation_space
        has_goals = (
            isinstance(space, Dict)
            and set(space) == GOAL_KEYS
            and env.has_wrapper_attr("compute_reward")
        )
        self._choices = spaces.choices(env.action_space)
        fault = contract.wrapper_fault(env)
        return EnvInfo(space, env.action_space, _limit(env), has_goals=has_goals, fault=fault)

    def check_observation(self, observation: Any) -> None:
        contract.check_observation(self.known.observation_space, observation)

    def reset(self, seeds: np.ndarray) -> Batch:
        self.allowed = None
        return super().reset(seeds)

    def first_batch(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        self._note_masks(lanes, seen, infos)
        return spaces.stack(self.known.observation_space, seen)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        rows = actions.tolist() if isinstance(self.known.action_space, Discrete) else actions
        seen, rewards, terminated, truncated, infos = zip(*self.step_each(rows, lanes), strict=True)
        batch = spaces.stack(self.known.observation_space, seen)
        reward = self.marked(np.array([*map(contract.as_reward, rewards)]), batch, lanes)
        if self.allowed is not None or isinstance(seen[0], dict) or any(infos):
            self._note_masks(lanes, seen, infos)
        success = None
        if any("is_success" in info for info in infos):
            success = np.array([bool(info.get("is_success")) for info in infos])
        return Step(batch, reward, np.array(terminated, bool), np.array(truncated, bool), success)

    def _note_masks(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> None:
        space = self.known.action_space
        if not self._choices:
            return
        for lane, observation, info in zip(lanes, seen, infos, strict=True):
            mask = contract.action_mask(observation, info)
            if mask is not None and len(mask) != self._choices:
                notices.post(f"An action_mask of {len(mask)} entries is ignored, for {space}.")
                mask = None
            if mask is not None and self.allowed is None:
                self.allowed = np.ones((len(self.envs), len(mask)), dtype=bool)
            if self.allowed is not None:
                self.allowed[lane] = True if mask is None else mask


def _limit(env: Any) -> int | None:
    limits = (layer for layer in contract.layers(env) if isinstance(layer, TimeLimit))
    return next((int(limit._max_episode_steps) for limit in limits), None)
