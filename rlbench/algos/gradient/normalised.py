"""A perceptron with batch norm (Ioffe and Szegedy 2015), whose units' weights have length 1."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.algos.gradient.modules import Initialiser
from rlbench.kernels import batch_norm


class NormalisedPerceptron(nn.Module):
    """Batch norm acts on the inputs, and on each hidden layer before its activation.

    The layers have no biases, since a norm would remove them. Each hidden unit has a shift after
    its norm, and so has each output. The running statistics are parameters without a gradient, so
    they lie among a learner's flat weights, where kernels and Hogwild's workers reach them.
    """

    def __init__(self, widths: Sequence[int], activation: str, draw: Initialiser) -> None:
        super().__init__()
        self.widths = list(widths)
        self.activation = activation
        normalised = sum(widths[:-1])
        self.scales = nn.Parameter(torch.ones(normalised))
        self.shifts = nn.Parameter(torch.zeros(sum(widths[1:])))
        self.means = nn.Parameter(torch.zeros(normalised), requires_grad=False)
        self.variances = nn.Parameter(torch.ones(normalised), requires_grad=False)
        matrices = [draw(*shape, False)[:-1] for shape in itertools.pairwise(widths)]
        self.layers = nn.ParameterList(torch.tensor(own, dtype=torch.float32) for own in matrices)
        self.normalise_weights()

    def forward(self, *parts: Tensor, batch_statistics: bool = False) -> Tensor:
        """Return the outputs for inputs that are these parts side by side.

        The norms use their running statistics, or else the batch's. In training mode, the running
        ones then follow.
        """
        x = torch.cat(parts, dim=1)
        shifts = self.shifts.split(self.widths[1:])
        for depth, layer in enumerate(self.layers):
            x = self._norm(x, depth, batch_statistics)
            if depth:
                x = getattr(torch, self.activation)(x + shifts[depth - 1])
            x = x @ layer
        return x + shifts[-1]

    @torch.no_grad()
    def normalise_weights(self) -> None:
        """Scale each unit's incoming weights to a length of 1."""
        for layer in self.layers:
            layer /= layer.norm(dim=0)

    def folded(self) -> np.ndarray:
        """Return the weights of the plain perceptron that it is under its running statistics."""
        flat = nn.utils.parameters_to_vector(self.parameters()).numpy(force=True)
        plain = np.empty(batch_norm.plain_size(self.widths), np.float32)
        batch_norm.fold(np.array(self.widths), batch_norm.Parameters.of(self.widths, flat), plain)
        return plain

    def _norm(self, x: Tensor, depth: int, batch_statistics: bool) -> Tensor:
        """Return γ (x - μ) / σ, for the inputs at depth 0, or else for that hidden layer."""
        units = slice(sum(self.widths[:depth]), sum(self.widths[: depth + 1]))
        mean = self.means[units]
        variance = self.variances[units]
        if batch_statistics:
            variance, mean = torch.var_mean(x, dim=0, correction=0)
            if self.training:
                self.means[units].lerp_(mean.detach(), batch_norm.MOMENTUM)
                self.variances[units].lerp_(variance.detach(), batch_norm.MOMENTUM)
        epsilon = batch_norm.EPSILON if depth else batch_norm.INPUT_EPSILON
        return (x - mean) * (self.scales[units] * (variance + epsilon).rsqrt())
