"""A ring of preallocated arrays, sampled uniformly or by priority (Schaul et al. 2016)."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.replay.sum_tree import SumTree

MIN_PRIORITY = 1e-4  # so that every entry can still be drawn


class Prioritisation(NamedTuple):
    """The settings of prioritised replay."""

    alpha: float  # 0 is uniform, 1 is in proportion to the error
    beta: float  # the first strength of the importance weights,
    beta_updates: int  # which rises to 1 over this many updates


class Replay:
    """Named columns of equal length, whose oldest rows are overwritten first."""

    def __init__(self, capacity: int, prioritisation: Prioritisation | None = None) -> None:
        self.capacity, self.prioritisation = capacity, prioritisation
        self.arrays: dict[str, np.ndarray] = {}
        self.added = 0
        self.tree = SumTree(capacity) if prioritisation else None
        self.top_priority = 1.0

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, entries: dict[str, np.ndarray]) -> None:
        """Append rows, overwriting the oldest. New ones get the highest priority so far.

        A column that some entries lack is zero for them.
        """
        count = len(next(iter(entries.values())))
        rows = (self.added + np.arange(count))[-self.capacity :] % self.capacity
        for name, values in entries.items():
            if name not in self.arrays:
                self.arrays[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self.arrays[name][rows] = values[count - len(rows) :]
        for name in self.arrays.keys() - entries.keys():
            self.arrays[name][rows] = 0
        self.added += count
        if self.tree:
            self.tree.set(rows, np.full(len(rows), self.top_priority))

    def last_rows(self, count: int) -> np.ndarray:
        """Of the entries that were added last, the newest first."""
        return (self.added - 1 - np.arange(count)) % self.capacity

    def draw(
        self, count: int, rng: np.random.Generator, update: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Rows, and their importance weights if they were not drawn uniformly."""
        if not (self.tree and self.prioritisation):
            return rng.integers(len(self), size=count), None
        rows = self.tree.find((np.arange(count) + rng.random(count)) / count)
        _, beta, updates = self.prioritisation
        beta += (1 - beta) * min(update / updates, 1.0)
        weights = self.tree.get(rows) ** -beta
        return rows, (weights / weights.max()).astype(np.float32)

    def prioritise(self, rows: np.ndarray, errors: np.ndarray) -> None:
        if self.tree and self.prioritisation and np.isfinite(errors).all():
            priorities = (abs(errors.astype(float)) + MIN_PRIORITY) ** self.prioritisation.alpha
            self.tree.set(rows, priorities)
            self.top_priority = max(self.top_priority, float(priorities.max()))

    def state(self) -> dict[str, Any]:
        return {
            "arrays": frames.packed(
                {name: rows[: len(self)] for name, rows in self.arrays.items()}
            ),
            "priorities": self.tree.get(np.arange(len(self))) if self.tree else None,
            "added": self.added,
            "top_priority": self.top_priority,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.added = 0
        if state["arrays"]:
            self.add(frames.unpacked(state["arrays"]))
        self.added, self.top_priority = state["added"], state["top_priority"]
        if self.tree:
            self.tree.set(np.arange(len(self)), state["priorities"])
