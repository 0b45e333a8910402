"""An episode that shows NaN or infinity is marked by a NaN reward."""

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch


class NonFiniteLanes:
    """Marks such lanes. One whose very first observation was not finite is marked a step later."""

    def __init__(self) -> None:
        self._began_badly: set[int] = set()

    def safe_start(self, observations: Batch, lanes: np.ndarray) -> Batch:
        """Return the first observations of these lanes' episodes, made safe to act on."""
        self._began_badly.difference_update(lanes.tolist())
        if (finite := spaces.finite_rows(observations)) is True:
            return observations
        self._began_badly.update(lanes[~finite].tolist())
        return spaces.map_batch(np.nan_to_num, observations)

    def marked(self, rewards: np.ndarray, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        """Return a step's rewards, with NaN for the lanes that have shown a non-finite number."""
        finite = spaces.finite_rows(observations)
        if self._began_badly:
            finite = finite & ~np.isin(lanes, list(self._began_badly))
            self._began_badly.difference_update(lanes.tolist())
        return rewards if finite is True else np.where(finite, rewards, np.nan)
