"""Any Gymnasium environment as a BatchEnv: one instance per lane."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Dict, Discrete
from gymnasium.wrappers import TimeLimit

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvInfo, Step
from rlbench.envs.instances import ENDLESS, Instances, never_ends

if TYPE_CHECKING:
    from rlbench.envs.settings import EnvSettings

GOAL_KEYS = {"observation", "achieved_goal", "desired_goal"}


class GymnasiumBatch:
    def __init__(self, settings: "EnvSettings", kwargs: dict[str, Any]) -> None:
        self.instances = Instances(settings, kwargs)
        self.envs: list[Any] = []

    def info(self) -> EnvInfo:
        self.envs = self.envs or [self.instances.borrow()]
        env = self.envs[0]
        space = env.observation_space
        has_goals = (
            isinstance(space, Dict)
            and set(space) == GOAL_KEYS
            and env.has_wrapper_attr("compute_reward")
        )
        return EnvInfo(space, env.action_space, _limit(env), has_goals=has_goals)

    def reset(self, seeds: np.ndarray) -> Batch:
        self.close()
        self.seeds, self.steps = seeds.tolist(), 0
        observations = []
        for seed in self.seeds:
            self.envs.append(self.instances.borrow())
            try:
                observations.append(self.envs[-1].reset(seed=seed)[0])
            except Exception as error:
                error.add_note(f"In the reset of the episode with seed {seed}.")
                raise
        info = self.info()
        self.space, self.endless = info.observation_space, info.max_steps is None
        self.plain_actions = isinstance(info.action_space, Discrete)
        batch = spaces.stack(self.space, observations)
        self.started_finite = spaces.finite_rows(batch)
        return spaces.map_batch(np.nan_to_num, batch) if self.started_finite is not True else batch

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        self.steps += 1
        if self.endless and self.steps > ENDLESS:
            raise never_ends()
        results, lane = [], 0
        rows = actions.tolist() if self.plain_actions else actions
        try:
            for lane, action in zip(lanes.tolist(), rows, strict=True):
                results.append(self.envs[lane].step(action))
        except Exception as error:
            error.add_note(f"In step {self.steps} of the episode with seed {self.seeds[lane]}.")
            raise
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        batch = spaces.stack(self.space, observations)
        reward = np.array(rewards, dtype=np.float64).reshape(len(lanes))
        finite = spaces.finite_rows(batch) & (self.steps > 1 or self.started_finite)
        if finite is not True:
            reward[~finite] = np.nan
        success = None
        if any("is_success" in info for info in infos):
            success = np.array([bool(info.get("is_success")) for info in infos])
        return Step(batch, reward, np.array(terminated, bool), np.array(truncated, bool), success)

    def render(self) -> np.ndarray | None:
        frame: np.ndarray | None = self.envs[0].render()
        return frame

    def close(self) -> None:
        while self.envs:
            self.instances.give_back(self.envs.pop())


def _limit(env: Any) -> int | None:
    while env is not None:
        if isinstance(env, TimeLimit):
            return int(env._max_episode_steps)
        env = getattr(env, "env", None)
    return None
