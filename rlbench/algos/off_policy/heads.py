"""What a critic's outputs mean: one value (DDPG), or a distribution over atoms (D4PG)."""

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.off_policy.batch import Fit

OFF_SUPPORT = 0.25  # of an atom's spacing: mass that lands further outside counts as clipped


def scalar_fit(values: Tensor, targets: Tensor) -> Fit:
    """Return the fit of plain values, whose errors are their distances from the targets."""
    return Fit.of(values.numpy(force=True), targets.numpy(force=True))


class Scalar:
    """One value, whose target may be held within bounds."""

    outputs = 1

    def __init__(self) -> None:
        self.set_range(-np.inf, np.inf)

    def set_range(self, low: float, high: float) -> None:
        """Set the bounds of the targets."""
        self.low = low
        self.high = high

    def value(self, outputs: Tensor) -> Tensor:
        """Return the value of each row of a critic's outputs."""
        return outputs[:, 0]

    def target(self, next_outputs: Tensor, rewards: Tensor, discounts: Tensor) -> Tensor:
        """Return y = R + γⁿ Q', within the bounds."""
        return (rewards + discounts * next_outputs[:, 0]).clamp(self.low, self.high)

    def target_shape(self, rows: int) -> tuple[int, ...]:
        return (rows,)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        """Return the squared error of each row."""
        return (outputs[:, 0] - target).square()

    def fit(self, outputs: Tensor, target: Tensor) -> Fit:
        return scalar_fit(outputs[:, 0], target)

    def metrics(self) -> dict[str, float]:
        return {}


class Categorical:
    """Bellemare et al. (2017), with the n-step targets of Barth-Maron et al. (2018)."""

    def __init__(self, atoms: int, device: str) -> None:
        self.outputs = atoms
        self.device = device
        self.last_target: Tensor | np.ndarray | None = None
        self.clipped_mass: Tensor | float = 0.0  # of the last target, in the mean over its rows
        self.set_range(-1.0, 1.0)

    def set_range(self, low: float, high: float) -> None:
        """Put the atoms at even distances from `low` to `high`."""
        self.low = low
        self.high = high
        self.support = torch.linspace(low, high, self.outputs, device=self.device)
        self.atoms = self.support.numpy(force=True)  # the same, for a compiled twin

    def value(self, outputs: Tensor) -> Tensor:
        """Return the expected value of each row of a critic's outputs."""
        return outputs.softmax(1) @ self.support

    def target(self, next_outputs: Tensor, rewards: Tensor, discounts: Tensor) -> Tensor:
        """Return the distribution of R + γⁿ Z', projected onto the atoms.

        Each shifted atom's mass goes to its two neighbours, in proportion to its nearness.
        """
        mass = next_outputs.softmax(1)
        last = self.outputs - 1
        spacing = (self.high - self.low) / last
        shifted = (rewards[:, None] + discounts[:, None] * self.support - self.low) / spacing
        position = shifted.nan_to_num().clamp(0, last)
        below = position.floor().clamp(max=last - 1)  # so that one on an atom loses no mass
        upper = mass * (position - below)
        target = torch.zeros_like(mass).scatter_add_(1, below.long(), mass - upper)
        target.scatter_add_(1, below.long() + 1, upper)
        self.last_target = target
        self.clipped_mass = (mass * ((shifted - position).abs() > OFF_SUPPORT)).sum(1).mean()
        return target

    def target_shape(self, rows: int) -> tuple[int, ...]:
        return (rows, self.outputs)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        """Return the cross-entropy of each row."""
        return -(target * outputs.log_softmax(1)).sum(1)

    def fit(self, outputs: Tensor, target: Tensor) -> Fit:
        """The error is the KL divergence: the cross-entropy, less what a perfect critic pays."""
        errors = self.loss(outputs, target) + torch.xlogy(target, target).sum(1)
        return Fit(
            self.value(outputs).numpy(force=True),
            (target @ self.support).numpy(force=True),
            errors.numpy(force=True),
        )

    def metrics(self) -> dict[str, float]:
        """Return how much of the last target lay on the outermost atoms, and beyond them."""
        if self.last_target is None:
            return {}
        return {
            "edge_mass": float(self.last_target[:, [0, -1]].sum(1).mean()),
            "clipped_mass": float(self.clipped_mass),
        }
