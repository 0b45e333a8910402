"""The seam between the on-policy driver and a paper's method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.policies.policy import PolicyData
from rlbench.rollout.living import Behaviour


class Learner(ABC):
    """Networks, the way that they explore, and their update. It takes a setup and settings."""

    @classmethod
    @abstractmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        """Refuse what cannot work, before anything is trained or written."""

    @classmethod
    @abstractmethod
    def idle_keys(cls, setup: Setup, settings: Any) -> dict[str, str]:
        """Return the dotted keys that have no effect in this run, each with the reason."""

    @abstractmethod
    def policy(self) -> PolicyData: ...

    @abstractmethod
    def behaviour(self) -> Behaviour:
        """Return how the next round is to be played."""

    @abstractmethod
    def learn(
        self, digests: list[Any], rng: np.random.Generator, pause: Callable[[], None]
    ) -> dict[str, float]:
        """Update from one round, and return metrics. It calls `pause` now and then."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Return a copy, which later updates leave alone."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...
