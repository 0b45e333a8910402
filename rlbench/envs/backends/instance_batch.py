"""What the Gymnasium and PettingZoo backends share: one environment instance per lane."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rlbench.envs import contract
from rlbench.envs.backends import instances
from rlbench.envs.backends.non_finite import NonFiniteLanes
from rlbench.envs.backends.spares import Spares
from rlbench.envs.batch import Batch, Continuity, EnvInfo, View
from rlbench.envs.masks import OwnMasks
from rlbench.envs.settings import EnvSettings


class InstanceBatch(ABC):
    """A fresh instance for every episode, unless `env.reuse` keeps them.

    An episode's seed picks its variant of `env.tasks`, so consecutive seeds take them in turn.
    """

    continuity: Continuity = "replay"

    def __init__(self, settings: EnvSettings) -> None:
        self.settings = settings
        self.variants = settings.variants
        self.kinds = [repr(variant) for variant in self.variants]
        self.spares = Spares(settings)
        # These have an entry for each lane.
        self.envs: list[Any] = []
        self.seeds: list[int] = []
        self.clocks: list[int] = []
        self.own_masks: dict[int, OwnMasks] = {}

    @abstractmethod
    def describe(self, env: Any) -> EnvInfo:
        """Return what one instance says of itself."""

    @abstractmethod
    def first_batch(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        """Return the results of `reset` as a batch."""

    @abstractmethod
    def check_observation(self, observation: Any) -> None:
        """Hold what one instance gave against the contract."""

    def info(self) -> EnvInfo:
        if not self.envs:
            self.envs, self.seeds = [self._borrow(0)], [0]
        return self.describe(self.envs[0])

    def offer_view(self, view: View) -> None:  # noqa: B027
        """An instance draws its frames as it always does."""

    def reset(self, seeds: np.ndarray) -> Batch:
        self.close()
        self.clocks = [0] * len(seeds)
        self.non_finite = NonFiniteLanes()
        self._unchecked = contract.CHECKED_STEPS
        results = []
        for lane, seed in enumerate(seeds.tolist()):
            self.envs.append(self._borrow(seed))
            self.seeds.append(seed)
            results.append(self._begin(lane))
        self.known = self.info()
        return self._first_observations(np.arange(len(seeds)), results)

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        results = []
        for lane, seed in zip(lanes.tolist(), seeds.tolist(), strict=True):
            self._give_back(self.envs[lane], self.seeds[lane])
            self.envs[lane] = self._borrow(seed)
            self.seeds[lane] = seed
            results.append(self._begin(lane))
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

    def render(self) -> np.ndarray | None:
        frame: np.ndarray | None = self.envs[0].render()
        return frame

    def close(self) -> None:
        while self.envs:
            self._give_back(self.envs.pop(), self.seeds.pop())

    def _begin(self, lane: int) -> Any:
        result = contract.checked_reset(self.envs[lane], self.seeds[lane])
        self.clocks[lane] = 0
        self.own_masks[lane] = OwnMasks(self.envs[lane])
        return result

    def _first_observations(self, lanes: np.ndarray, results: list[Any]) -> Batch:
        self.check_observation(results[0][0])
        batch = self.first_batch(lanes, *zip(*results, strict=True))
        return self.non_finite.safe_start(batch, lanes)

    def _borrow(self, seed: int) -> Any:
        variant = seed % len(self.variants)
        make = functools.partial(instances.make, self.settings, self.variants[variant])
        return self.spares.borrow(self.kinds[variant], make)

    def _give_back(self, env: Any, seed: int) -> None:
        self.spares.give_back(self.kinds[seed % len(self.variants)], env)
