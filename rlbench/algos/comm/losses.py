"""The loss of a team: the terms of DIAL, RIAL and the actor-critic, and two regularisers."""

import torch
from torch import Tensor

from rlbench.algos.comm import actor_critic, dial, rial
from rlbench.algos.comm.settings import CommSettings
from rlbench.algos.comm.unroll import Unrolled
from rlbench.policies.teams.agents import Agents

SENSITIVITY = 0.1  # the wanted squared change in Q, per squared change in the message


def team_loss(
    settings: CommSettings, online: Agents, steps: Unrolled, weights: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Return the loss, and each sequence's mean absolute TD error."""
    if settings.actor:
        next_values = actor_critic.expected_values(steps.next_heads, steps.next_masks)
    else:
        next_values = dial.greedy_values(steps)
    errors = steps.td_errors(steps.heads.values, steps.actions, next_values)
    losses = dial.q_loss(errors, settings)
    if online.messages.symbols:
        losses = losses + rial.symbol_loss(steps, settings)
    if settings.actor:
        losses = losses + actor_critic.policy_loss(steps, settings.entropy_weight)
    if settings.gate:
        losses = losses + settings.gate_cost * steps.spoken.gate[..., 0]

    counted = steps.counted
    shares = counted / counted.sum().clamp(min=1)
    loss = (losses * (shares if weights is None else shares * weights[:, None, None])).sum()
    if settings.consistency_weight and online.messages.size:
        loss = loss + settings.consistency_weight * consistency_loss(online, steps)
    error_sums = (errors.detach().abs() * counted).sum((1, 2))
    return loss, error_sums / counted.sum((1, 2)).clamp(min=1)


def consistency_loss(online: Agents, steps: Unrolled) -> Tensor:
    """Return how far the Q-values' response to another sample's messages is from the wanted one."""
    inputs = zip(*(turn.inputs for turn in steps.turns), strict=True)
    embedded, inbox, hidden = (torch.stack(parts, dim=1) for parts in inputs)
    other_inbox = inbox.roll(1, dims=0)
    swapped, _ = online.recur(*(part.flatten(0, 1) for part in (embedded, other_inbox, hidden)))

    values = steps.heads.values
    response = (swapped.values.view_as(values) - values)[steps.counted].square().mean()
    change = (other_inbox - inbox)[steps.counted].detach().square().mean()
    return (response - SENSITIVITY * change) ** 2
