"""The heads of `off_policy.heads` on arrays, with their gradients."""

import numpy as np

from rlbench.algos.off_policy import heads
from rlbench.algos.off_policy.batch import Fit
from rlbench.kernels.jit import kernel

OFF_SUPPORT = heads.OFF_SUPPORT


class Scalar:
    """One value, whose target may be held within bounds."""

    def __init__(self, low: float = -np.inf, high: float = np.inf) -> None:
        self.low, self.high = low, high

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def value_gradient(self, outputs: np.ndarray) -> np.ndarray:
        return np.ones_like(outputs)

    def target(self, later: np.ndarray, returns: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        target: np.ndarray = returns + discounts * later[:, 0]
        return target.clip(self.low, self.high)

    def compare(self, outputs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Fit]:
        """The gradient of each row's loss in its outputs, and the fit."""
        errors = outputs - target[:, None]
        return 2 * errors, Fit(outputs[:, 0].copy(), abs(errors[:, 0]))

    def metrics(self) -> dict[str, float]:
        return {}


class Categorical:
    """A distribution over atoms."""

    def __init__(self, support: np.ndarray) -> None:
        self.support = support

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return _softmax(outputs) @ self.support

    def value_gradient(self, outputs: np.ndarray) -> np.ndarray:
        mass = _softmax(outputs)
        gradient: np.ndarray = (self.support[:, None] - mass @ self.support).T * mass
        return gradient

    def target(self, later: np.ndarray, returns: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        target, self._clipped = _project(_softmax(later).T, self.support, returns, discounts)
        self._last = target.T
        return self._last

    def compare(self, outputs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Fit]:
        mass = _softmax(outputs)
        log_ratio = np.log((target + 1e-30) / (mass + 1e-30))
        return mass - target, Fit(mass @ self.support, np.einsum("ij,ij->i", target, log_ratio))

    def metrics(self) -> dict[str, float]:
        edge_mass = float(self._last[:, [0, -1]].sum(1).mean())
        return {"edge_mass": edge_mass, "clipped_mass": self._clipped}


def compiled(head: heads.Scalar | heads.Categorical) -> Scalar | Categorical:
    if isinstance(head, heads.Scalar):
        return Scalar(head.low, head.high)
    return Categorical(head.support.numpy())


def _softmax(logits: np.ndarray) -> np.ndarray:
    mass: np.ndarray = np.exp(logits - logits.max(1, keepdims=True))
    mass *= 1 / mass.sum(1, keepdims=True)
    return mass


@kernel
def _project(
    mass: np.ndarray, support: np.ndarray, returns: np.ndarray, discounts: np.ndarray
) -> tuple[np.ndarray, float]:
    """From and to (atoms, rows). Also gives the mean mass that fell off the support."""
    target, clipped, last = np.zeros(mass.shape, np.float32), 0.0, len(support) - 1
    per_atom = last / (support[-1] - support[0])
    for atom in range(len(support)):
        for row in range(len(returns)):
            shifted = (returns[row] + discounts[row] * support[atom] - support[0]) * per_atom
            position = min(shifted, last) if shifted > 0 else 0.0
            below = min(int(position), last - 1)
            upper = mass[atom, row] * (position - below)
            target[np.uint64(below), row] += mass[atom, row] - upper
            target[np.uint64(below + 1), row] += upper
            if abs(shifted - position) > OFF_SUPPORT:
                clipped += mass[atom, row]
    return target, clipped / len(returns)
