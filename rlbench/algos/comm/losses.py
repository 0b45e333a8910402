"""The loss of a team on a batch of sequences.

The receivers' errors flow back through the channel to the senders, and with a delay through time
as well (DIAL). Discrete messages stop them, and learn by Q-values of their own (RIAL).
See Foerster et al. (2016).
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from rlbench.policies.agents import Agents, Heads, Turn, allowed

if TYPE_CHECKING:
    from rlbench.algos.comm.settings import CommSettings

SEEN = ("features", "masks", "present", "hears")
SENSITIVITY = 0.1  # the wanted squared change in Q, per squared change in the message


def team_loss(
    settings: "CommSettings",
    online: Agents,
    target: Agents,
    batch: dict[str, Tensor],
    weights: Tensor | None,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """The loss, and each sequence's mean absolute TD error. Axes are batch, time and agent."""
    steps = int(batch["valid"].sum(dim=1).max())
    actions, rewards, masks = (
        batch["actions"][:, :steps],
        batch["rewards"][:, :steps],
        batch["masks"],
    )
    counted = batch["acting"][:, :steps] & batch["valid"][:, :steps, None]
    discounts = settings.gamma * batch["present"][:, 1 : steps + 1]
    shares = counted / counted.sum().clamp(min=1)
    if weights is not None:
        shares = shares * weights[:, None, None]

    turns = unroll(online, batch, range(steps), rng)
    heads, spoken = _over_time([t.heads for t in turns]), _over_time([t.spoken for t in turns])
    with torch.no_grad():  # the target's own senders write the messages that it hears
        later = unroll(target, batch, range(settings.stateless, steps + 1), rng)[-steps:]
        next_heads = _over_time([turn.heads for turn in later])
        next_values = _state_values(next_heads, masks[:, 1 : steps + 1])

    def td_loss(values: Tensor, chosen: Tensor, following: Tensor) -> tuple[Tensor, Tensor]:
        taken, goal = values.gather(-1, chosen[..., None])[..., 0], rewards + discounts * following
        return huber_loss(taken, goal, reduction="none"), (taken.detach() - goal).abs()

    losses, errors = td_loss(heads.values, actions, next_values)
    if settings.message == "discrete":
        next_speech = torch.stack([turn.spoken.speech for turn in later], dim=1).amax(-1)
        losses = losses + td_loss(spoken.speech, batch["symbols"][:, :steps], next_speech)[0]
    if settings.actor:
        losses = losses + _actor_loss(heads, masks[:, :steps], settings.entropy_weight)
    if settings.gate:
        losses = losses + settings.gate_cost * spoken.gate[..., 0]
    loss = (losses * shares).sum()
    if settings.consistency_weight and online.channel.size:
        loss = loss + settings.consistency_weight * _inconsistency(online, turns, heads, counted)
    return loss, (errors * counted).sum((1, 2)) / counted.sum((1, 2)).clamp(min=1)


def unroll(
    agents: Agents, batch: dict[str, Tensor], steps: range, rng: np.random.Generator
) -> list[Turn]:
    """Replay sequences, with the actions and symbols that were chosen at the time."""
    carry, turns = agents.first_carry(len(batch["valid"]), batch["valid"].device), []
    for step in steps:

        def pick_symbols(values: Tensor, step: int = step) -> Tensor:
            if step == batch["valid"].shape[1]:
                return values.argmax(-1)
            return torch.where(
                batch["valid"][:, step, None], batch["symbols"][:, step], values.argmax(-1)
            )

        turns.append(
            agents.step({name: batch[name][:, step] for name in SEEN}, carry, rng, pick_symbols)
        )
        if step != steps[-1]:
            carry = agents.next_carry(turns[-1], batch["actions"][:, step])
    return turns


def _over_time(heads: list[Heads]) -> Heads:
    return Heads(*(torch.stack(parts, dim=1) for parts in zip(*heads, strict=True)))


def _state_values(heads: Heads, masks: Tensor) -> Tensor:
    if not heads.logits.shape[-1]:
        return allowed(heads.values, masks).amax(-1)
    return (allowed(heads.logits, masks).softmax(-1) * heads.values).sum(-1)


def _actor_loss(heads: Heads, masks: Tensor, entropy_weight: float) -> Tensor:
    """The policy gradient summed over all actions, so it holds for replayed data too."""
    log_policy = allowed(heads.logits, masks).log_softmax(-1)
    advantages = (heads.values - _state_values(heads, masks)[..., None]).detach()
    return -(log_policy.exp() * (advantages - entropy_weight * log_policy)).sum(-1)


def _inconsistency(online: Agents, turns: list[Turn], heads: Heads, counted: Tensor) -> Tensor:
    """How far the Q-values' response to another sample's messages is from the wanted one."""
    thoughts: Any = zip(*(turn.thought for turn in turns), strict=True)
    embedded, inbox, memory = (torch.stack(parts, dim=1) for parts in thoughts)
    other = inbox.roll(1, dims=0)
    swapped = online.think(*(part.flatten(0, 1) for part in (embedded, other, memory)))[0].values
    response = (swapped.view_as(heads.values) - heads.values)[counted].square().mean()
    return (response - SENSITIVITY * (other - inbox)[counted].detach().square().mean()) ** 2
