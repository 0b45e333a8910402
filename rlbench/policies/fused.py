"""A policy's side of the fused loop: one compiled call from observations to actions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlbench.kernels.calls import Call, Ints
from rlbench.kernels.simd import WIDTH


class Window(NamedTuple):
    """The steps for which noise is drawn, and a record is kept, in one go."""

    steps: int  # 0 if there is neither
    time: Ints  # Its one entry is the present step's place in the window.
    recorded: bool


class Noise(NamedTuple):
    """How actions are drawn. Each array is (lanes, steps, outputs), or (rows, outputs).

    With the network's outputs μ and σ, the action is `kept` × squash(μ + `before` + σ × `scaled`)
    + `after`. For a choice nothing is squashed, and the largest of those numbers wins.
    """

    before: Any = None
    scaled: Any = None  # The log deviations are the second half of the outputs, as in SAC.
    kept: Any = None
    after: Any = None

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> "Noise":
        """Return what a function makes of each array."""
        return Noise._make(None if part is None else function(part) for part in self)


class FusedPolicy:
    """What the loop knows of a policy. As it stands, this is one with no noise and no state."""

    def __init__(self, act: Call, packs: int) -> None:
        self.act = act  # It reads the first so many seats' observations, and writes their actions.
        # Bytes in a row for each lane, which the loop clears when the lane restarts.
        self.memory = np.zeros((0, 0), np.uint8)
        # What the policy sums for each seat. The loop moves them to the lane's row at its end.
        self.sums = np.zeros((packs, 0, WIDTH), np.float32)
        self.lane_sums = np.zeros((0, 0))

    def open_window(self, lanes: np.ndarray) -> None:
        """Draw the noise for the next window of these lanes."""

    def extras(self, pick: Callable[[np.ndarray], np.ndarray]) -> dict[str, Any]:
        """Return the extras of the steps that `pick` takes from a (lanes, steps, ...) array."""
        return {}
