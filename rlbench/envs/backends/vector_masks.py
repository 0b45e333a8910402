"""The action masks of all the lanes of a VectorEnv."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box, MultiBinary
from gymnasium.vector import AsyncVectorEnv

from rlbench.envs import contract, masks, spaces
from rlbench.envs.backends.vector_sources import parts_of


class VectorMasks:
    """Reads masks from observations, infos and methods. Make it after a reset."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.space = env.single_action_space
        self.choices = spaces.choices(self.space)
        self.allowed: np.ndarray | None = None  # (lanes, choices), once a mask has been given
        self._own = masks.OwnMasks(env)
        self._of_parts = [masks.OwnMasks(part) for part in parts_of(env)]
        self._parts_have_masks = any(self._of_parts)
        self._asks_processes = isinstance(env.unwrapped, AsyncVectorEnv) and all(
            env.unwrapped.call("has_wrapper_attr", "action_masks")
        )

    def read(self, seen: Any, info: Any, lanes: np.ndarray | None, finished: np.ndarray) -> None:
        """Take the masks of the flagged lanes, or of all. Finished lanes need not have one."""
        if isinstance(self.space, Box):
            return
        offered = itertools.chain(
            self._given(seen, info), self._own.of_single_agent(), self._from_parts(finished)
        )
        table = next((table for table in offered if table is not None), None)
        if table is None and self.allowed is None:
            return
        if self.allowed is None:
            self.allowed = np.ones((len(finished), self.choices), dtype=bool)
        rows = slice(None) if lanes is None else lanes
        self.allowed[rows] = True if table is None else self._as_flags(table, len(finished))[rows]

    def given_in(self, seen: Any, info: Any) -> np.ndarray | None:
        """Return every lane's flags by these observations and this info alone, if they have any."""
        if self.allowed is None or (table := next(self._given(seen, info), None)) is None:
            return None
        return self._as_flags(table, len(self.allowed))

    def any_allowed_actions(self) -> np.ndarray:
        """Return an action for each lane that its mask allows."""
        assert self.allowed is not None
        decisions = np.split(self.allowed, np.cumsum(spaces.options(self.space))[:-1], axis=1)
        firsts = np.stack([decision.argmax(axis=1) for decision in decisions], axis=1)
        actions: np.ndarray = firsts.reshape(-1, *self.space.shape) + self.space.start
        return actions.astype(self.space.dtype)

    def _given(self, seen: Any, info: Any) -> Iterator[Any]:
        return contract.given_masks(None if isinstance(self.space, MultiBinary) else seen, info)

    def _from_parts(self, finished: np.ndarray) -> Iterator[Any]:
        if self._parts_have_masks:
            pairs = zip(self._of_parts, finished, strict=True)
            rows = [None if over else next(own.of_single_agent(), None) for own, over in pairs]
            yield rows if any(row is not None for row in rows) else None
        if self._asks_processes:
            yield list(self.env.unwrapped.call("action_masks"))

    def _as_flags(self, table: Any, lanes: int) -> np.ndarray:
        if isinstance(table, tuple) and np.ndim(table[0]) == 2:  # a table for each decision
            table = np.hstack(table)
        whole = isinstance(table, np.ndarray) and table.dtype != object
        if whole and table.size == self.choices:  # one mask for all lanes
            table = np.tile(table.ravel(), (lanes, 1))
        if whole and table.size == lanes * self.choices:
            flags = contract.allowed_by(table).reshape(lanes, -1)
            return flags | ~flags.any(axis=1, keepdims=True)
        rows = (masks.choose(self.space, [row]) for row in table)
        return np.array([np.ones(self.choices, bool) if row is None else row for row in rows])
