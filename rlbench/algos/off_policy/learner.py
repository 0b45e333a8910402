"""The Learner seam: what the off-policy driver needs of a paper's method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.algos.off_policy.experience import Actor, Entries, Experience
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.policies.policy import PolicyData

Order = dict[str, Any]  # all that decides how a round is played, as a checkpoint can hold it


class Learner(ABC):
    """Networks, the way that they explore, and their update. It takes a setup and settings."""

    UPDATES_PER_PAUSE: ClassVar[int] = 64

    updates_at_once = 1  # the most batches that `update` takes in one call
    updates = 0  # so far, those in progress included

    @classmethod
    @abstractmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        """Refuse what cannot work, before anything is trained or written."""

    @classmethod
    def idle_keys(cls, setup: Setup, settings: Any) -> dict[str, str]:
        """Return the dotted keys that have no effect in this run, each with the reason."""
        return {f"algo.{key}": reason for key, reason in settings.idle_replay_keys().items()}

    @classmethod
    @abstractmethod
    def entry_bytes(cls, setup: Setup, settings: Any) -> int:
        """About how large one entry of its replay is."""

    @abstractmethod
    def policy(self) -> PolicyData: ...

    @abstractmethod
    def order(self, number: int) -> Order:
        """For the round of this number, from the learner as it is now."""

    @abstractmethod
    def actor(self, order: Order) -> Actor: ...

    def demonstrations(self, order: Order) -> list[Experience]:
        """Experience for this round that no actor has to play."""
        return []

    @abstractmethod
    def observe(self, experience: Experience) -> None:
        """Take note of experience that is about to enter the replay."""

    def select(self, entries: Entries, rng: np.random.Generator) -> Entries:
        """Those that are worth storing."""
        return entries

    @property
    @abstractmethod
    def warm(self) -> bool:
        """Whether it has seen enough to start learning."""

    @abstractmethod
    def prepare(self) -> None:
        """Get ready for updates, between which no new experience arrives."""

    @abstractmethod
    def update(
        self, replay: Replay, rows: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        """Learn from these rows, which are the batches of one update after another.

        Importance weights come with a single batch, and it then returns each row's error.
        """

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """Of the last update."""

    def round_metrics(self, order: Order) -> dict[str, float]:
        """Of the way that a round was played."""
        return {}

    def review(self, metrics: dict[str, float], warn: Callable[[str], None]) -> None:  # noqa: B027
        """Warn of what an iteration's metrics show to be wrong."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...


class SharedLearner(Learner):
    """A learner that Hogwild can run: all that its copies share lies in one float32 vector."""

    statistics: Any  # what `observe` has gathered, which the root hands to the copies

    @abstractmethod
    def shared_vector(self) -> np.ndarray: ...

    @abstractmethod
    def work_in(self, vector: np.ndarray) -> None:
        """From now on, read and update this vector in place of its own."""
