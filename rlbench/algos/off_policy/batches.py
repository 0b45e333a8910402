"""From rows of the replay to a learner's batch: normalised inputs, and rewards in its units."""

import numpy as np

from rlbench.algos.gradient.inputs import InputLayout, Kept
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.off_policy.batch import Batch
from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.off_policy.replay.transitions import Transitions
from rlbench.policies.normaliser import Scaling


class Batches:
    """Makes batches under the statistics of one moment. The replay itself holds raw numbers."""

    def __init__(self, layout: InputLayout, scaling: Scaling, units: RewardScale) -> None:
        self.layout = layout
        self.scaling = scaling
        self.units = units

    def make(
        self, replay: Replay, rows: np.ndarray, steps: Transitions, weights: np.ndarray | None
    ) -> Batch[np.ndarray]:
        """Return the batch of the transitions that begin at these rows."""
        stored = replay.arrays
        log_probs = steps.later_log_probs
        if weights is None:
            weights = np.empty(len(rows), np.float32)
            weights.fill(1)
        allowed = stored.get("next_allowed")
        return Batch(
            inputs=self._inputs(steps.inputs, stored.get("frames"), rows),
            actions=steps.actions,
            rewards=self.units.returns(steps.returns, steps.steps, steps.terminal_discounts),
            discounts=steps.discounts,
            next_inputs=self._inputs(steps.next_inputs, stored.get("next_frames"), steps.last_rows),
            weights=weights,
            entropies=np.zeros(len(rows), np.float32) if log_probs is None else -log_probs,
            next_allowed=None if allowed is None else allowed.take(steps.last_rows, axis=0),
        )

    def _inputs(
        self, numbers: np.ndarray, images: np.ndarray | None, rows: np.ndarray
    ) -> np.ndarray:
        pixels = None if images is None else frames.pixels_of(images[rows])
        return self.layout.join(Kept(numbers, pixels), self.scaling)
