"""A VectorEnv in any of Gymnasium's three autoreset modes, and where each of its lanes stands.

When a lane's episode ends:
  same-step  that step already shows the next episode, and the last observation is in the info
  next-step  the following step is a dummy, which ignores its action and shows the next episode
  disabled   nothing happens until `reset` is called with a `reset_mask`
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from rlbench.envs import contract, info_numbers, spaces
from rlbench.envs.backends.vector_masks import VectorMasks
from rlbench.envs.batch import Batch, Step
from rlbench.errors import InputError


class VectorLanes:
    """Resets and steps all the lanes of one VectorEnv."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.size = int(env.num_envs)
        self.space = env.single_observation_space
        declared = env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(declared or AutoresetMode.NEXT_STEP)
        self.mode_is_declared = declared is not None
        # Other VectorEnvs have one generator for all their lanes, and take one seed.
        self.seeds_each_lane = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv) or getattr(
            env.unwrapped, "seeds_each_lane", False
        )
        self.resets_some = self.seeds_each_lane or self.mode == AutoresetMode.DISABLED

    def reset(self, seeds: np.ndarray) -> None:
        """Begin an episode in every lane. There may be fewer seeds than lanes."""
        seed = np.resize(seeds, self.size).tolist() if self.seeds_each_lane else int(seeds[0])
        seen, info = contract.checked_reset(self.env, seed)
        contract.check_observation(self.space, _first_row(seen))
        self.observations = self._as_batch(seen)  # those that the next actions answer
        self.fresh = np.ones(
            self.size, dtype=bool
        )  # The lane shows an episode's first observation.
        self.finished = np.zeros(self.size, dtype=bool)  # Its episode is over, and no other began.
        self.masks = VectorMasks(self.env)
        # The masks that go with the last observations of episodes which a same-step reset has cut.
        self.last_allowed: np.ndarray | None = None
        self.masks.read(seen, info, self.fresh, self.finished)

    def reset_some(self, lanes: np.ndarray, seeds: np.ndarray | None = None) -> None:
        """Begin an episode in these lanes, and leave the others as they are. See `resets_some`."""
        chosen, seed = np.isin(np.arange(self.size), lanes), None
        if self.seeds_each_lane and seeds is not None:
            by_lane = dict(zip(lanes.tolist(), seeds.tolist(), strict=True))
            seed = [by_lane.get(lane) for lane in range(self.size)]
        others = spaces.take(self.observations, ~chosen)
        seen, info = contract.checked_reset(self.env, seed, options={"reset_mask": chosen.copy()})
        self.observations = self._as_batch(seen)
        if not self.seeds_each_lane and not _same(others, spaces.take(self.observations, ~chosen)):
            raise InputError(
                "env: its autoreset is disabled, so reset(options={'reset_mask': flags}) must "
                "reset only the lanes that are flagged, and show the others as they were."
            )
        self.fresh |= chosen
        self.finished &= ~chosen
        self.masks.read(seen, info, chosen, self.finished)

    def step(self, actions: np.ndarray) -> Step:
        """Step every lane. One whose episode ends shows that episode's last observation."""
        if self.mode == AutoresetMode.DISABLED and self.finished.any():
            self.reset_some(np.flatnonzero(self.finished))  # Nobody plays these any more.
        try:
            result = self.env.step(actions)
        except Exception as error:
            contract.check_error("step", error)
            raise
        contract.check_result("step", result)
        seen, rewards, terminated, truncated, info = result
        self.observations = last = self._as_batch(seen)
        rewards = self._as_column(rewards, np.float64, "reward")
        terminated = self._as_column(terminated, bool, "terminated flag")
        truncated = self._as_column(truncated, bool, "truncated flag")
        ended = terminated | truncated
        if not self.mode_is_declared:
            self._check_next_step_mode(rewards, info)

        success = info.get("is_success")
        numbers = info_numbers.of_vector(info, self.size)
        self.last_allowed = None
        if self.mode == AutoresetMode.SAME_STEP:
            self.fresh = ended
            if np.count_nonzero(ended):
                cut = truncated & ~terminated
                last = self._with_last_observations(info, ended, cut)
                success = _last_success(info, ended, success)
                numbers = info_numbers.with_final(numbers, info.get("final_info"), ended)
                if cut.any():
                    self.last_allowed = self.masks.given_in(last, info.get("final_info"))
        else:
            self.fresh = self.finished
            self.finished = ended & ~self.fresh
        self.masks.read(seen, info, None, self.finished)
        if success is not None:
            success = self._as_column(success, bool, "is_success")
        return Step(last, rewards, terminated, truncated, success, info=numbers)

    def _check_next_step_mode(self, rewards: np.ndarray, info: Mapping[str, Any]) -> None:
        """A VectorEnv that declares no mode is taken to have dummy steps, which pay nothing."""
        if "final_obs" in info or "final_observation" in info or rewards[self.finished].any():
            raise InputError(
                "env: the VectorEnv declares no autoreset mode, and does not follow the default, "
                "which resets a lane in a dummy step after its end. Declare it, as in "
                'metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}.'
            )

    def _with_last_observations(
        self, info: Mapping[str, Any], ended: np.ndarray, cut: np.ndarray
    ) -> Batch:
        final = info.get("final_obs")
        if final is None and cut.any():
            raise InputError(
                "env: with same-step autoreset, a truncated episode's last observation must be in "
                'info["final_obs"], since learners value what would have followed it.'
            )
        if final is None:  # Nothing follows a termination.
            return self.observations
        rows = np.flatnonzero(ended)
        if isinstance(final, list) or (isinstance(final, np.ndarray) and final.dtype == object):
            last = contract.stack_observations(self.space, [final[row] for row in rows])
        else:
            last = spaces.take(self._as_batch(final), rows)
        observations = spaces.map_batch(np.copy, self.observations)
        spaces.put(observations, rows, last)
        return observations

    def _as_batch(self, seen: Any) -> Batch:
        """Return the observations of all lanes as arrays of our own."""
        return contract.cast_observations(self.space, seen, self.size)

    def _as_column(self, values: Any, dtype: type, what: str) -> np.ndarray:
        column: np.ndarray = np.array(values, dtype).reshape(-1)
        if len(column) != self.size:
            raise InputError(
                f"env: a VectorEnv must give one {what} for each of its {self.size} lanes, and it "
                f"gave {len(column)}."
            )
        return column


def _last_success(info: Mapping[str, Any], ended: np.ndarray, success: Any) -> Any:
    """Return each lane's `is_success`, where that of an ended episode may be in `final_info`."""
    final = info.get("final_info")
    if not isinstance(final, Mapping) or "is_success" not in final:
        return success
    return np.where(ended, final["is_success"], False if success is None else success)


def _first_row(seen: Any) -> Any:
    return spaces.map_batch(lambda rows: np.atleast_1d(rows)[0], seen)


def _same(first: Batch, second: Batch) -> bool:
    equal: list[bool] = []
    spaces.map_batch(lambda a, b: equal.append(np.array_equal(a, b, equal_nan=True)), first, second)
    return all(equal)
