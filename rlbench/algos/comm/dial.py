"""DIAL, differentiable inter-agent learning (Foerster et al. 2016, section 5.2).

Each agent learns its actions by deep Q-learning. Its messages have no loss of their own: they are
real numbers, so the receivers' TD errors flow back through the channel to the sender, and with a
delay through time as well. The DRU (`policies.teams.messages.dru`) adds noise to them in training,
which pushes them towards the bits that are sent for a score. `commdqn` is the same with no delay
and no DRU.
"""

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from rlbench.algos.comm.settings import CommSettings
from rlbench.algos.comm.unroll import Unrolled
from rlbench.policies.teams.agents import allowed


def greedy_values(steps: Unrolled) -> Tensor:
    """V' = max over a of Q'(o', m', a)."""
    return allowed(steps.next_heads.values, steps.next_masks).amax(-1)


def q_loss(errors: Tensor) -> Tensor:
    """Half the squared TD error, which grows only linearly beyond an error of 1."""
    return huber_loss(errors, torch.zeros_like(errors), reduction="none")


def dru_sigma(settings: CommSettings, steps: int) -> float | None:
    """The DRU's noise after so many steps. The paper's is constant, which is a growth of 1."""
    if settings.dru_sigma is None:
        return None
    progress = min(steps / settings.dru_growth_steps, 1.0)
    return float(settings.dru_sigma * settings.dru_growth**progress)
