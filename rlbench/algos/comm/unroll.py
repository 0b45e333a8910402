"""A team run again over stored sequences, which every loss starts from.

The axes are batch, time and agent.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlbench.envs.teams import goes_on
from rlbench.policies.teams.agents import Agents, RecurrentState, Turn
from rlbench.policies.teams.messages import Heads

Sequences = dict[str, Tensor]
SEEN = ("features", "masks", "present", "hears", "new")


class Unrolled(NamedTuple):
    """Each step of some sequences, as the online team and the target team see it."""

    turns: list[Turn]  # the online team's
    heads: Heads  # behind its actions,
    spoken: Heads  # and behind its messages
    next_heads: Heads  # the target team's, one step later
    next_spoken: Heads
    actions: Tensor
    symbols: Tensor
    masks: Tensor
    next_masks: Tensor
    rewards: Tensor
    discounts: Tensor  # gamma, or 0 for an agent that has terminated
    counted: Tensor  # false for padding, and for agents that did not act

    def td_errors(self, values: Tensor, chosen: Tensor, next_values: Tensor) -> Tensor:
        """Return Q(o, a) - (r + γ V'), for choices of actions or of symbols."""
        taken = values.gather(-1, chosen[..., None])[..., 0]
        return taken - (self.rewards + self.discounts * next_values)


def unroll(
    online: Agents,
    target: Agents,
    batch: Sequences,
    gamma: float,
    stateless: bool,
    rng: np.random.Generator,
) -> Unrolled:
    """Run both teams over a batch of sequences, as far as the longest of them goes."""
    steps = int(batch["valid"].sum(dim=1).max())
    now = slice(steps)
    later = slice(1, steps + 1)
    turns = _replay(online, batch, range(steps), rng)
    heads, spoken = _over_time(turns)
    with torch.no_grad():  # The target's own senders write the messages that it hears.
        first = 1 if stateless else 0  # A recurrent team needs step 0 for its state.
        target_turns = _replay(target, batch, range(first, steps + 1), rng)
        next_heads, next_spoken = _over_time(target_turns[-steps:])
    return Unrolled(
        turns,
        heads,
        spoken,
        next_heads,
        next_spoken,
        actions=batch["actions"][:, now],
        symbols=batch["symbols"][:, now],
        masks=batch["masks"][:, now],
        next_masks=batch["masks"][:, later],
        rewards=batch["rewards"][:, now],
        discounts=gamma * goes_on(batch)[:, later],
        counted=batch["acting"][:, now] & batch["valid"][:, now, None],
    )


def _replay(agents: Agents, batch: Sequences, steps: range, rng: np.random.Generator) -> list[Turn]:
    """Return a team's turns, with the actions and symbols that were chosen at the time."""
    valid = batch["valid"]
    turns = []
    zeros: Sequences = agents.first_state(len(valid), valid.device)._asdict()
    state = RecurrentState(*(batch.get(f"first_{name}", zero) for name, zero in zeros.items()))
    for step in steps:

        def pick(values: Tensor, step: int = step) -> Tensor:
            if step == valid.shape[1]:
                return values.argmax(-1)
            return torch.where(valid[:, step, None], batch["symbols"][:, step], values.argmax(-1))

        seen = {name: batch[name][:, step] for name in SEEN if name in batch}
        turns.append(agents.step(seen, state, rng, pick))
        if step != steps[-1]:
            state = agents.next_state(turns[-1], batch["actions"][:, step])
    return turns


def _over_time(turns: list[Turn]) -> tuple[Heads, Heads]:
    def stack(heads: list[Heads]) -> Heads:
        return Heads(*(torch.stack(parts, dim=1) for parts in zip(*heads, strict=True)))

    return stack([turn.heads for turn in turns]), stack([turn.spoken for turn in turns])
