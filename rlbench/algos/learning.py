"""What the torch learners share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.envs import spaces
from rlbench.errors import DivergedError


def adam(parameters: Iterable[Tensor], learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, learning_rate, fused=True)


def descend(optimiser: Any, loss: Tensor, max_norm: float | None = None) -> None:
    optimiser.zero_grad()
    loss.backward()
    if max_norm:
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], max_norm, foreach=True)
    optimiser.step()


def moments_of(optimiser: Any) -> Any:
    """A copy of its state, without the hyper-parameters, which PBT may change."""
    return spaces.map_batch(lambda own: own.cpu().numpy().copy(), optimiser.state_dict()["state"])


def load_moments(optimiser: Any, moments: Any) -> None:
    tensors = spaces.map_batch(lambda array: torch.as_tensor(array).clone(), moments)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": tensors})


def check_finite(loss: float, key: str) -> None:
    if not np.isfinite(loss):
        raise DivergedError(f"Learning diverged: the loss is {loss}. Try a lower {key}.")
