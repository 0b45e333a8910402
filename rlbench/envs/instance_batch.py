"""What the Gymnasium and PettingZoo backends share: one environment instance per lane."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.envs import instances, spaces
from rlbench.envs.batch import Batch, EnvInfo
from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.envs.settings import EnvSettings

ENDLESS = 10_000  # steps after which an episode with no known limit counts as never ending

_idle: dict[str, list[Any]] = defaultdict(list)


class InstanceBatch:
    """A fresh instance for every episode, unless `env.reuse` vouches that `reset` is clean."""

    def __init__(self, settings: "EnvSettings", kwargs: dict[str, Any]) -> None:
        self.settings, self.kwargs = settings, kwargs
        self.envs: list[Any] = []
        self._idle = _idle[repr((os.getcwd(), settings, kwargs))] if settings.reuse else None

    def describe(self, env: Any) -> EnvInfo:
        raise NotImplementedError

    def info(self) -> EnvInfo:
        self.envs = self.envs or [self._borrow()]
        return self.describe(self.envs[0])

    def reset_each(self, seeds: np.ndarray) -> list[Any]:
        self.close()
        self.seeds, self.steps, results = seeds.tolist(), 0, []
        for seed in self.seeds:
            self.envs.append(self._borrow())
            try:
                results.append(self.envs[-1].reset(seed=seed))
            except Exception as error:
                error.add_note(f"In the reset of the episode with seed {seed}.")
                raise
        self.known = self.info()
        return results

    def step_each(self, actions: Iterable[Any], lanes: np.ndarray) -> list[Any]:
        self.steps += 1
        if self.steps > ENDLESS and self.known.max_steps is None:
            raise InputError(
                f"env.max_steps: an episode is still going after {ENDLESS:,} steps, and the "
                "environment declares no limit. Set one, such as env.max_steps=1000."
            )
        results = []
        for lane, action in zip(lanes.tolist(), actions, strict=True):
            try:
                results.append(self.envs[lane].step(action))
            except Exception as error:
                error.add_note(f"In step {self.steps} of the episode with seed {self.seeds[lane]}.")
                raise
        return results

    def first_observations(self, batch: Batch) -> Batch:
        """Safe to act on. A lane that began non-finite is marked so by its first reward."""
        self._began_finite = spaces.finite_rows(batch)
        return batch if self._began_finite is True else spaces.map_batch(np.nan_to_num, batch)

    def marked(self, rewards: np.ndarray, batch: Batch) -> np.ndarray:
        """The rewards, with NaN for lanes whose observation is not finite."""
        finite = spaces.finite_rows(batch) & (self.steps > 1 or self._began_finite)
        return rewards if finite is True else np.where(finite, rewards, np.nan)

    def render(self) -> np.ndarray | None:
        frame: np.ndarray | None = self.envs[0].render()
        return frame

    def close(self) -> None:
        while self.envs:
            env = self.envs.pop()
            if self._idle is None:
                env.close()
            else:
                self._idle.append(env)

    def _borrow(self) -> Any:
        return self._idle.pop() if self._idle else instances.make(self.settings, self.kwargs)
