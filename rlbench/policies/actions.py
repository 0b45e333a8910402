"""From a network's outputs to actions that lie in the environment's space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.kernels.jit import kernel


class ActionMap:
    """A Box takes one output per number, a choice one per option, and a bit one for its sign."""

    def __init__(self, space: Space[Any], one_sided: Sequence[int] = ()) -> None:
        self.space = space
        if isinstance(space, Discrete | MultiDiscrete):
            self._ends = spaces.options(space).cumsum()
            self._starts = np.ravel(space.start).astype(np.int64)
            self.size = int(self._ends[-1])
        else:
            self.size = int(np.prod(space.shape or ()))
        if one_sided and (not isinstance(space, Box) or max(one_sided) >= self.size):
            raise InputError(f"env.one_sided_actions: {space} has no such continuous action.")
        if isinstance(space, Box):
            bounded = spaces.bounded(space)
            low = space.low.ravel().astype(float)
            high = space.high.ravel().astype(float)
            start = np.where(bounded, low, -1)
            end = np.where(bounded, high, 1)
            is_one_sided = np.zeros(self.size, bool)
            is_one_sided[list(one_sided)] = True
            rest = np.where(is_one_sided, start, start / 2 + end / 2)
            # The action for an output of 0, how much further an output of 1 goes, and the bounds.
            self.ranges = np.stack([rest, end - rest, low, high])
            self._bounded = True if bounded.all() else bounded
            self._float = np.float32 if space.dtype == np.float32 else np.float64

    def __call__(self, outputs: np.ndarray, squash: bool = True) -> np.ndarray:
        """Return the actions for rows of outputs. Without `squash`, [-1, 1] spans a Box."""
        space = self.space
        if isinstance(space, Box):
            outputs = outputs[:, : self.size]
            if squash:
                outputs = outputs.copy()  # tanh is several times faster on adjacent numbers
                np.tanh(outputs, out=outputs, where=self._bounded)
            actions = np.empty(outputs.shape, self._float)
            _spread(outputs, self.ranges, actions)
            if space.dtype.kind != "f":
                actions = actions.round()
        elif isinstance(space, Discrete | MultiDiscrete):
            actions = _choose(outputs, self._ends, self._starts)
        else:
            actions = outputs[:, : self.size] > 0
        return actions.astype(space.dtype, copy=False).reshape(len(outputs), *(space.shape or ()))


@kernel
def _spread(outputs: np.ndarray, ranges: np.ndarray, actions: np.ndarray) -> None:
    for i in range(outputs.shape[1]):
        rest, reach, low, high = ranges[:, i]
        for row in range(len(outputs)):
            actions[row, i] = min(max(rest + reach * outputs[row, i], low), high)


@kernel
def _choose(outputs: np.ndarray, ends: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return each choice's first option with the largest output. NaN counts as largest."""
    actions = np.empty((len(outputs), len(ends)), np.int64)
    for row in range(len(outputs)):
        first = 0
        for choice, end in enumerate(ends):
            best = first
            for i in range(first + 1, end):
                if not (outputs[row, i] <= outputs[row, best] or np.isnan(outputs[row, best])):
                    best = i
            actions[row, choice] = starts[choice] + best - first
            first = end
    return actions
