"""What a critic's outputs mean: one value (DDPG), or a distribution over atoms (D4PG)."""

from typing import Protocol

import torch
from torch import Tensor


class Head(Protocol):
    """A reading of (rows, outputs). The two gradients serve the compiled update."""

    def value(self, outputs: Tensor) -> Tensor: ...

    def target(self, next_outputs: Tensor, returns: Tensor, discounts: Tensor) -> Tensor: ...

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        """Of each row."""

    def value_gradient(self, outputs: Tensor) -> Tensor:
        """The gradient of each row's value in its outputs."""

    def loss_gradient(self, outputs: Tensor, target: Tensor) -> Tensor:
        """The gradient of each row's loss in its outputs."""

    def error(self, outputs: Tensor, target: Tensor) -> Tensor:
        """How far each row is from its target, which is also its priority."""

    def metrics(self) -> dict[str, float]:
        """Of the last target."""


class Scalar:
    """One value, whose target may be held within bounds."""

    def __init__(self, low: float | None, high: float | None) -> None:
        self.bounds = (low, high) if (low, high) != (None, None) else None

    def value(self, outputs: Tensor) -> Tensor:
        return outputs.squeeze(1)

    def target(self, next_outputs: Tensor, returns: Tensor, discounts: Tensor) -> Tensor:
        target = torch.addcmul(returns, discounts, next_outputs.squeeze(1))
        return target.clamp_(*self.bounds) if self.bounds else target

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        return (outputs.squeeze(1) - target).square()

    def value_gradient(self, outputs: Tensor) -> Tensor:
        return torch.ones_like(outputs)

    def loss_gradient(self, outputs: Tensor, target: Tensor) -> Tensor:
        return (outputs - target[:, None]).mul_(2)

    def error(self, outputs: Tensor, target: Tensor) -> Tensor:
        return (outputs.squeeze(1) - target).abs_()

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
        self.mass, last = next_outputs.softmax(1), len(self.support) - 1
        self.position = torch.addr(returns[:, None] - self.low, discounts, self.support)
        position = self.position.div_(self.spacing).nan_to_num().clamp_(0, last)
        below = position.floor().clamp_(max=last - 1)  # so that one on an atom loses no mass
        upper, index = position.sub_(below).mul_(self.mass), below.long()
        self.projected = torch.zeros_like(self.mass).scatter_add_(1, index, self.mass - upper)
        return self.projected.scatter_add_(1, index.add_(1), upper)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        """The cross-entropy."""
        return -(target * outputs.log_softmax(1)).sum(1)

    def value_gradient(self, outputs: Tensor) -> Tensor:
        mass = outputs.softmax(1)
        return (self.support - (mass @ self.support)[:, None]).mul_(mass)

    def loss_gradient(self, outputs: Tensor, target: Tensor) -> Tensor:
        return outputs.softmax(1).sub_(target)

    def error(self, outputs: Tensor, target: Tensor) -> Tensor:
        """The KL divergence: the cross-entropy, less what even a perfect critic would pay."""
        log_ratio = target.clamp(min=1e-12).log_().sub_(outputs.log_softmax(1))
        return log_ratio.mul_(target).sum(1)

    def metrics(self) -> dict[str, float]:
        outside = (self.position < -0.25) | (self.position > len(self.support) - 0.75)
        return {
            "edge_mass": self.projected[:, [0, -1]].sum(1).mean().item(),
            "clipped_mass": (self.mass * outside).sum(1).mean().item(),
        }


def lowest(head: Head, outputs: list[Tensor]) -> Tensor:
    """For each row, the outputs of whichever of one or two critics gives the lower value."""
    first, *twin = outputs
    if not twin:
        return first
    return torch.where((head.value(first) <= head.value(twin[0]))[:, None], first, twin[0])
