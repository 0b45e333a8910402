"""What a critic's outputs mean: one value (DDPG), or a distribution over atoms (D4PG)."""

import torch
from torch import Tensor

OFF_SUPPORT = 0.25  # of an atom's spacing: mass that lands further outside counts as clipped


class Scalar:
    """One value, whose target may be held within bounds."""

    def __init__(self, low: float | None = None, high: float | None = None) -> None:
        self.low, self.high = (
            -torch.inf if low is None else low,
            torch.inf if high is None else high,
        )

    def value(self, outputs: Tensor) -> Tensor:
        return outputs[:, 0]

    def target(self, next_outputs: Tensor, returns: Tensor, discounts: Tensor) -> Tensor:
        return (returns + discounts * next_outputs[:, 0]).clamp(self.low, self.high)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        """Of each row."""
        return (outputs[:, 0] - target).square()

    def error(self, outputs: Tensor, target: Tensor) -> Tensor:
        return (outputs[:, 0] - target).abs()

    def metrics(self) -> dict[str, float]:
        return {}


class Categorical:
    """Bellemare et al. (2017), with the n-step targets of Barth-Maron et al. (2018)."""

    def __init__(self, low: float, high: float, atoms: int, device: str) -> None:
        self.low, self.spacing = low, (high - low) / (atoms - 1)
        self.support = torch.linspace(low, high, atoms, device=device)

    def value(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(1) @ self.support

    def target(self, next_outputs: Tensor, returns: Tensor, discounts: Tensor) -> Tensor:
        """Each shifted atom's mass goes to its two neighbours, in proportion to its nearness."""
        mass, last = next_outputs.softmax(1), len(self.support) - 1
        shifted = (returns[:, None] + discounts[:, None] * self.support - self.low) / self.spacing
        position = shifted.nan_to_num().clamp(0, last)
        below = position.floor().clamp(max=last - 1)  # so that one on an atom loses no mass
        upper, index = mass * (position - below), below.long()
        target = torch.zeros_like(mass).scatter_add_(1, index, mass - upper)
        self._last = target.scatter_add_(1, index + 1, upper)
        self._clipped = mass * ((shifted - position).abs() > OFF_SUPPORT)
        return target

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        """The cross-entropy of each row."""
        return -(target * outputs.log_softmax(1)).sum(1)

    def error(self, outputs: Tensor, target: Tensor) -> Tensor:
        """The KL divergence: the cross-entropy, less what even a perfect critic would pay."""
        return self.loss(outputs, target) + torch.xlogy(target, target).sum(1)

    def metrics(self) -> dict[str, float]:
        """Of the last target."""
        return {
            "edge_mass": self._last[:, [0, -1]].sum(1).mean().item(),
            "clipped_mass": self._clipped.sum(1).mean().item(),
        }


def lowest(head: Scalar | Categorical, outputs: list[Tensor]) -> Tensor:
    """For each row, the outputs of whichever of one or two critics gives the lower value."""
    first, *twin = outputs
    if not twin:
        return first
    return torch.where((head.value(first) <= head.value(twin[0]))[:, None], first, twin[0])
