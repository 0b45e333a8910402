"""DQN's gradient."""

import numpy as np

from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.batch import Batch, Fit


class CompiledDQN:
    """For one network and its target."""

    def __init__(self, networks: Networks, double: bool, duelling: bool, delta: float) -> None:
        (self.network,), (self.target,) = networks.compiled(), networks.compiled(targets=True)
        self.double, self.duelling, self.delta = double, duelling, delta

    def q_gradient(self, batch: Batch) -> Fit:
        rows, later = np.arange(len(batch.actions)), self._q(self.target(batch.next_inputs))
        judged = self._q(self.network(batch.next_inputs)) if self.double else later
        best = np.where(batch.next_allowed, judged, -np.inf).argmax(1)
        target = batch.returns + batch.discounts * later[rows, best]

        outputs = self.network(batch.inputs)
        values = self._q(outputs)[rows, batch.actions]
        pull = (values - target).clip(-self.delta, self.delta) * batch.weights / len(rows)
        gradient = np.zeros_like(outputs)
        gradient[rows, batch.actions] = pull
        if self.duelling:
            gradient[:, :-1] -= pull[:, None] / (outputs.shape[1] - 1)
            gradient[:, -1] = pull
        self.network.backward(gradient)
        return Fit(values, abs(values - target))

    def _q(self, outputs: np.ndarray) -> np.ndarray:
        if not self.duelling:
            return outputs
        values: np.ndarray = outputs[:, :-1] + (outputs[:, -1] - outputs[:, :-1].mean(1))[:, None]
        return values
