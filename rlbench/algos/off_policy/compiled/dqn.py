"""The gradient of DQN's loss."""

from typing import Any

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled.heads import clipped


class CompiledDQN(Twin):
    """For one network and its target."""

    STANDS_FOR = ("target", "loss", "q_values", "values", "greedy_actions")
    TESTED = ("2d185e2f83d9",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        self.settings = learner.settings
        self.network = learner.networks.on_arrays(learner.network)
        self.target_network = learner.networks.on_arrays(learner.network, target=True)

    def critic_gradient(self, batch: Batch[np.ndarray]) -> Fit:
        """Set the network's gradient to that of `loss`."""
        rows = np.arange(len(batch.actions))
        next_values = judged = self._q_values(self.target_network(batch.next_inputs))
        if self.settings.double:
            judged = self._q_values(self.network(batch.next_inputs))
        if batch.next_allowed is not None:
            judged = np.where(batch.next_allowed, judged, -np.inf)
        target = batch.rewards + batch.discounts * next_values[rows, judged.argmax(1)]

        outputs = self.network(batch.inputs)
        values = self._q_values(outputs)[rows, batch.actions]
        delta = self.settings.huber_delta
        of_values = clipped(values - target, -delta, delta) * batch.weights / len(rows)
        gradient = np.zeros(outputs.shape, np.float32)
        gradient[rows, batch.actions] = of_values
        if self.settings.duelling:
            gradient[:, :-1] -= of_values[:, None] / (outputs.shape[1] - 1)
            gradient[:, -1] = of_values
        self.network.backward(gradient)
        return Fit.of(values, target)

    def _q_values(self, outputs: np.ndarray) -> np.ndarray:
        if not self.settings.duelling:
            return outputs
        values: np.ndarray = outputs[:, :-1] + (outputs[:, -1] - outputs[:, :-1].mean(1))[:, None]
        return values
