"""What the Gymnasium and PettingZoo backends share: one environment instance per lane."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rlbench import objects
from rlbench.envs import contract, spaces
from rlbench.envs.backends import instances
from rlbench.envs.batch import Batch, Continuity, EnvInfo, View
from rlbench.envs.settings import EnvSettings

ENDLESS = 10_000  # steps after which an episode with no known limit counts as never ending

_idle: dict[tuple[str, Any], list[Any]] = defaultdict(list)


class InstanceBatch(ABC):
    """A fresh instance for every episode, unless `env.reuse` vouches that `reset` is clean."""

    continuity: Continuity = "replay"

    def __init__(self, settings: EnvSettings, kwargs: dict[str, Any]) -> None:
        self.settings, self.kwargs = settings, kwargs
        self.envs: list[Any] = []
        self.seeds: list[int] = []  # of the lanes' episodes
        kind = repr((os.getcwd(), settings, kwargs)), objects.bound.get(settings.entry_point or "")
        self._idle = _idle[kind] if settings.reuse else None

    @abstractmethod
    def describe(self, env: Any) -> EnvInfo:
        """What one instance says of itself."""

    @abstractmethod
    def first_batch(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        """The results of `reset` as a batch."""

    @abstractmethod
    def check_observation(self, observation: Any) -> None:
        """Hold what one instance gave against the contract."""

    def info(self) -> EnvInfo:
        self.envs = self.envs or [self._borrow()]
        return self.describe(self.envs[0])

    def offer_view(self, view: View) -> None:  # noqa: B027
        """An instance draws its frames as it always does."""

    def reset(self, seeds: np.ndarray) -> Batch:
        self.close()
        self.seeds, self.clocks = seeds.tolist(), [0] * len(seeds)
        self._began_invalid: set[int] = set()
        self._unchecked = contract.CHECKED_STEPS
        results = []
        for lane in range(len(seeds)):
            self.envs.append(self._borrow())
            results.append(self.checked_reset(self.envs[lane], self.seeds[lane]))
        self.known = self.info()
        return self._first_observations(np.arange(len(seeds)), results)

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        results = []
        for lane, seed in zip(lanes.tolist(), seeds.tolist(), strict=True):
            self._give_back(self.envs[lane])
            self.envs[lane], self.seeds[lane], self.clocks[lane] = self._borrow(), seed, 0
            results.append(self.checked_reset(self.envs[lane], self.seeds[lane]))
        return self._first_observations(lanes, results)

    def step_each(self, actions: Iterable[Any], lanes: np.ndarray) -> list[Any]:
        results = []
        for lane, action in zip(lanes.tolist(), actions, strict=True):
            self.clocks[lane] = clock = self.clocks[lane] + 1
            try:
                results.append(self.envs[lane].step(action))
            except Exception as error:
                contract.check_error("step", error)
                error.add_note(f"In step {clock} of the episode with seed {self.seeds[lane]}.")
                raise
        if self._unchecked:
            self._unchecked -= 1
            contract.check_result("step", results[0])
            self.check_observation(results[0][0])
        return results

    def marked(self, rewards: np.ndarray, batch: Batch, lanes: np.ndarray) -> np.ndarray:
        """The rewards, with NaN for lanes that have shown a non-finite observation."""
        finite = spaces.finite_rows(batch)
        if self._began_invalid:
            finite = finite & ~np.isin(lanes, list(self._began_invalid))
            self._began_invalid.difference_update(lanes.tolist())
        return rewards if finite is True else np.where(finite, rewards, np.nan)

    def render(self) -> np.ndarray | None:
        frame: np.ndarray | None = self.envs[0].render()
        return frame

    def close(self) -> None:
        while self.envs:
            self._give_back(self.envs.pop())

    def checked_reset(self, env: Any, seed: int) -> Any:
        try:
            result = env.reset(seed=seed)
        except Exception as error:
            contract.check_error("reset", error)
            error.add_note(f"In the reset of the episode with seed {seed}.")
            raise
        contract.check_result("reset", result)
        return result

    def _first_observations(self, lanes: np.ndarray, results: list[Any]) -> Batch:
        """They are safe to act on. A lane that began non-finite is marked by its first reward."""
        self.check_observation(results[0][0])
        self._began_invalid.difference_update(lanes.tolist())
        batch = self.first_batch(lanes, *zip(*results, strict=True))
        if (finite := spaces.finite_rows(batch)) is True:
            return batch
        self._began_invalid.update(lanes[~finite].tolist())
        return spaces.map_batch(np.nan_to_num, batch)

    def _borrow(self) -> Any:
        return self._idle.pop() if self._idle else instances.make(self.settings, self.kwargs)

    def _give_back(self, env: Any) -> None:
        if self._idle is None:
            env.close()
        else:
            self._idle.append(env)
