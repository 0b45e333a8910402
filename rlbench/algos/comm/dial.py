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
from rlbench.algos.gradient.rewards import LARGEST_RETURN
from rlbench.policies.teams.agents import allowed


def greedy_values(steps: Unrolled) -> Tensor:
    """Return V' = max over a of Q'(o', m', a)."""
    return allowed(steps.next_heads.values, steps.next_masks).amax(-1)


def q_loss(errors: Tensor, settings: CommSettings) -> Tensor:
    """Return half the squared TD error, which grows only linearly beyond a threshold.

    With scaled rewards that is the widest gap between two returns, since a loss that is linear
    within them would learn their median, and not their mean. In the task's own units it is 1.
    """
    threshold = 2 * LARGEST_RETURN if settings.scale_rewards else 1.0
    return huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=threshold)


def dru_sigma(settings: CommSettings, steps: int) -> float | None:
    """Return the DRU's noise after so many steps. The paper's is constant: a growth of 1."""
    if settings.dru_sigma is None:
        return None
    progress = min(steps / settings.dru_growth_steps, 1.0)
    return float(settings.dru_sigma * settings.dru_growth**progress)
