"""The heads of `off_policy.heads` on arrays, with their gradients."""

import numpy as np

from rlbench.algos.off_policy.batch import Fit
from rlbench.algos.off_policy.heads import OFF_SUPPORT, Categorical, Scalar
from rlbench.kernels.jit import kernel


class CompiledScalar:
    """One value, whose target is held within the head's bounds."""

    def __init__(self, head: Scalar) -> None:
        self.head = head

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def value_gradient(self, outputs: np.ndarray) -> np.ndarray:
        return np.ones_like(outputs)

    def target(self, outputs: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        target: np.ndarray = rewards + discounts * outputs[:, 0]
        return clipped(target, self.head.low, self.head.high)

    def compare(self, outputs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Fit]:
        """Return the gradient of each row's loss in its outputs, and the fit."""
        errors = outputs - target[:, None]
        return 2 * errors, Fit(outputs[:, 0].copy(), target, abs(errors[:, 0]))


class CompiledCategorical:
    """A distribution over the head's atoms."""

    def __init__(self, head: Categorical) -> None:
        self.head = head

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return _softmax(outputs) @ self.head.atoms

    def value_gradient(self, outputs: np.ndarray) -> np.ndarray:
        atoms = self.head.atoms
        mass = _softmax(outputs)
        gradient: np.ndarray = (atoms[:, None] - mass @ atoms).T * mass
        return gradient

    def target(self, outputs: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        return self.projected(_softmax(outputs).T, rewards, discounts).T

    def projected(self, mass: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        """Return the target for next distributions. Both have the shape (atoms, rows)."""
        head = self.head
        target, head.clipped_mass = _project(mass, head.atoms, rewards, discounts)
        head.last_target = target.T
        return target

    def compare(self, outputs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Fit]:
        """Return the gradient of each row's loss in its outputs, and the fit."""
        atoms = self.head.atoms
        mass = _softmax(outputs)
        divergences = np.einsum("ij,ij->i", target, np.log((target + 1e-30) / (mass + 1e-30)))
        return mass - target, Fit(mass @ atoms, target @ atoms, divergences)


def compiled_head(head: Scalar | Categorical) -> CompiledScalar | CompiledCategorical:
    return CompiledScalar(head) if isinstance(head, Scalar) else CompiledCategorical(head)


def clipped(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return what `np.clip` does, whose own checks cost more than this on a batch."""
    result: np.ndarray = np.minimum(np.maximum(values, low), high)
    return result


def _softmax(logits: np.ndarray) -> np.ndarray:
    mass: np.ndarray = np.exp(logits - logits.max(1, keepdims=True))
    mass *= 1 / mass.sum(1, keepdims=True)
    return mass


@kernel
def _project(
    mass: np.ndarray, support: np.ndarray, rewards: np.ndarray, discounts: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the projection of (atoms, rows) of mass, and the mean mass that fell off it."""
    target = np.zeros(mass.shape, np.float32)
    fallen = 0.0
    last = len(support) - 1
    per_atom = last / (support[-1] - support[0])
    for atom in range(len(support)):
        for row in range(len(rewards)):
            shifted = (rewards[row] + discounts[row] * support[atom] - support[0]) * per_atom
            position = min(shifted, last) if shifted > 0 else 0.0
            below = min(int(position), last - 1)
            upper = mass[atom, row] * (position - below)
            target[np.uint64(below), row] += mass[atom, row] - upper
            target[np.uint64(below + 1), row] += upper
            if abs(shifted - position) > OFF_SUPPORT:
                fallen += mass[atom, row]
    return target, fallen / len(rewards)
