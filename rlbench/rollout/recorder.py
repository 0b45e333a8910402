"""Keeping what happens in episodes, step by step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step


class Recorder:
    """An observer that stores the arrays which `keep` picks from each step, if any."""

    def __init__(self, keep: Callable[[Batch, Batch, Step], dict[str, Any] | None]) -> None:
        self.keep = keep
        self._episodes: list[np.ndarray] = []
        self._steps: list[dict[str, Any]] = []

    def __call__(
        self, episodes: np.ndarray, observations: Batch, actions: Batch, step: Step
    ) -> None:
        if (kept := self.keep(observations, actions, step)) is not None:
            self._episodes.append(episodes)
            self._steps.append(kept)

    def steps(self, wanted: np.ndarray | None = None) -> dict[str, Any]:
        """One row per step, episode after episode. `wanted` masks the episodes to include."""
        episodes = np.concatenate(self._episodes)
        order = np.argsort(episodes, kind="stable")
        if wanted is not None:
            order = order[wanted[episodes[order]]]
        rows: dict[str, Any] = spaces.take(spaces.concatenate(self._steps), order)
        return rows
