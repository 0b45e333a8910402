"""Any Gymnasium environment as a BatchEnv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary

from rlbench.envs import contract, info_numbers, masks
from rlbench.envs.backends.instance_batch import InstanceBatch
from rlbench.envs.batch import Batch, EnvInfo, Step


class GymnasiumBatch(InstanceBatch):
    """One Gymnasium environment per lane."""

    allowed: np.ndarray | None = None  # (lanes, choices), once the environment has given a mask

    def describe(self, env: Any) -> EnvInfo:
        space = env.observation_space
        return EnvInfo(
            space,
            env.action_space,
            max_steps=min(contract.time_limits(env), default=None),
            has_goals=contract.shows_goals(space) and env.has_wrapper_attr("compute_reward"),
            fault=contract.wrapper_fault(env),
        )

    def check_observation(self, observation: Any) -> None:
        contract.check_observation(self.known.observation_space, observation)

    def reset(self, seeds: np.ndarray) -> Batch:
        self.allowed = None
        return super().reset(seeds)

    def first_batch(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        self._note_masks(lanes, seen, infos, ended=np.zeros(len(lanes), dtype=bool))
        return contract.stack_observations(self.known.observation_space, seen)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        # An environment may change its action in place, and a learner keeps the one that it chose.
        rows = actions.tolist() if isinstance(self.known.action_space, Discrete) else actions.copy()
        seen, rewards, *flags, infos = zip(*self.step_each(rows, lanes), strict=True)
        terminated, truncated = (np.array(flag, bool).reshape(len(lanes)) for flag in flags)
        batch = contract.stack_observations(self.known.observation_space, seen)
        reward = self.non_finite.marked(np.array([*map(contract.as_reward, rewards)]), batch, lanes)
        self._note_masks(lanes, seen, infos, ended=terminated | truncated)
        success = None
        if any("is_success" in info for info in infos):
            success = np.array([bool(info.get("is_success")) for info in infos])
        numbers = info_numbers.of_instances(infos)
        return Step(batch, reward, terminated, truncated, success, info=numbers)

    def _note_masks(
        self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any], ended: np.ndarray
    ) -> None:
        space = self.known.action_space
        if isinstance(space, Box):
            return
        # What an observation holds for MultiBinary actions is an input like any other.
        in_observations = isinstance(seen[0], dict) and not isinstance(space, MultiBinary)
        for row, lane in enumerate(lanes.tolist()):
            own, mask = self.own_masks[lane], None
            if in_observations or infos[row] or own:
                given = contract.given_masks(seen[row] if in_observations else None, infos[row])
                try:
                    mask = masks.choose(space, given, own.of_single_agent())
                except Exception:
                    if not ended[row]:  # After an episode's end, there need be no mask to give.
                        raise
            if mask is not None and self.allowed is None:
                self.allowed = np.ones((len(self.envs), len(mask)), dtype=bool)
            if self.allowed is not None:
                self.allowed[lane] = True if mask is None else mask
