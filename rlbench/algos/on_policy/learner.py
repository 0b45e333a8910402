"""The seam between the on-policy driver and a paper's method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.policies.policy import Policy, PolicyData
from rlbench.rollout.collect import Trajectory


class Actor(Protocol):
    """How one round is played. It travels to the workers."""

    def explorer(self, rng: np.random.Generator) -> Policy: ...

    def digest(self, trajectory: Trajectory) -> Any:
        """What the learner needs of these steps, as arrays in dicts and tuples."""


class Learner(ABC):
    """Networks, the way that they explore, and their update. It takes a setup and settings."""

    @classmethod
    @abstractmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        """Refuse what cannot work, before anything is trained or written."""

    @abstractmethod
    def policy(self) -> PolicyData: ...

    @abstractmethod
    def behaviour(self) -> Actor: ...

    @abstractmethod
    def learn(
        self, digests: list[Any], rng: np.random.Generator, pause: Callable[[], None]
    ) -> dict[str, float]:
        """Update from one round, and return metrics. It calls `pause` now and then."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """A copy, which later updates leave alone."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...
