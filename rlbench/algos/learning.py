"""What the torch learners share."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rlbench.errors import DivergedError

Moments = dict[int, dict[str, np.ndarray]]  # an optimiser's state, by its parameters' numbers


def adam(parameters: Iterable[Tensor], learning_rate: float) -> torch.optim.Adam:
    """Return torch's Adam, in its fastest form."""
    return torch.optim.Adam(parameters, learning_rate, fused=True)


def descend(optimiser: Optimizer, loss: Tensor, max_norm: float | None = None) -> None:
    """Take one step down the loss. `max_norm` clips the gradient of the first parameter group."""
    optimiser.zero_grad()
    loss.backward()
    if max_norm:
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], max_norm, foreach=True)
    optimiser.step()


def moments_of(optimiser: Optimizer) -> Moments:
    """Return a copy of an optimiser's state, without the hyper-parameters, which PBT may change."""
    return {
        number: {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}
        for number, state in optimiser.state_dict()["state"].items()
    }


def load_moments(optimiser: Optimizer, moments: Moments) -> None:
    """Give an optimiser the state that `moments_of` returned."""
    parameters = [weights for group in optimiser.param_groups for weights in group["params"]]
    state = {
        number: {name: _laid_out_like(parameters[number], array) for name, array in own.items()}
        for number, own in moments.items()
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _laid_out_like(parameter: Tensor, array: np.ndarray) -> Tensor:
    """Copy an array into the parameter's memory layout, which fused Adam takes for granted."""
    tensor = torch.as_tensor(array)
    if tensor.shape != parameter.shape:  # the count of steps
        return tensor.clone()
    return torch.empty_like(parameter).copy_(tensor)


def check_finite(loss: float, key: str) -> None:
    """Stop a run whose loss is NaN or infinite, and name the learning rate's key."""
    if not np.isfinite(loss):
        raise DivergedError(f"Learning diverged: the loss is {loss}. Try a lower {key}.")
