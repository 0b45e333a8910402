"""The one agent network behind commdqn, commac, DIAL and RIAL, and a team of them on a channel.

Tensors are (rows, agents, ...) throughout.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies.channel import Channel
from rlbench.policies.torch_network import ConvEncoder, perceptron

FORBIDDEN = -1e9  # the score of a masked action


class Agent(nn.Module):
    """Sums embeddings of all that it is told, remembers if it can, and feeds all heads at once."""

    def __init__(self, spec: dict[str, Any], own_inputs: int, inbox: int, outputs: int) -> None:
        super().__init__()
        first, *rest = spec["hidden"]
        if spec["channels"]:
            encoder = ConvEncoder(spec["shape"], spec["channels"])
            self.see: nn.Module = nn.Sequential(encoder, nn.Linear(encoder.features, first))
        else:
            self.see = nn.Linear(spec["inputs"], first)
        self.recall = nn.Linear(own_inputs, first, bias=False)
        self.hear = nn.Linear(inbox, first, bias=False) if inbox else None
        self.activation = torch.relu if spec["activation"] == "relu" else torch.tanh
        self.cells = nn.ModuleList(nn.GRUCell(first, first) for _ in range(spec["memory"]))
        self.heads = perceptron([first, *rest, outputs], spec["activation"])

    def embed(self, features: Tensor, own: Tensor) -> tuple[Tensor]:
        return (self.see(features) + self.recall(own),)

    def think(self, embedded: Tensor, inbox: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs and new memory, for flat rows. `memory` is (rows, layers, width)."""
        x = self.activation(embedded + self.hear(inbox) if self.hear else embedded)
        states = []
        for layer, cell in enumerate(self.cells):
            states.append(x := cell(x, memory[:, layer]))
        return self.heads(x), torch.stack(states, dim=1) if states else memory


class Carry(NamedTuple):
    """What lasts from one step to the next."""

    memory: Tensor
    messages: Tensor  # on their way, with a delay
    last_choices: Tensor  # one-hot: the action, and then the symbol if messages are discrete


class Heads(NamedTuple):
    values: Tensor  # Q of each action
    logits: Tensor  # of the actor, if there is one
    speech: Tensor  # a learned message before the channel, or the Q of each symbol
    gate: Tensor  # in (0, 1), with no columns if there is no gate


class Turn(NamedTuple):
    heads: Heads
    spoken: Heads  # the pass that wrote the messages: without a delay, an earlier one
    messages: Tensor
    symbols: Tensor | None
    thought: tuple[Tensor, Tensor, Tensor]  # the embedding, inbox and memory behind `heads`
    memory: Tensor


class Agents(nn.Module):
    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__()
        self.spec, self.channel, self.count = spec, Channel(spec), len(spec["agents"])
        kind, actions = spec["message"], spec["actions"]
        speech = self.channel.size if kind in ("learned", "discrete") else 0
        self.sizes = [actions, actions * spec["actor"], speech, int(spec["gate"])]
        # A discrete message earns its reward later, so its sender must know what it said.
        recalls = bool(spec["memory"] or (spec["delay"] and kind != "none"))
        self.choices = (actions + speech * (kind == "discrete")) * recalls
        shape = (self.count + self.choices, self.channel.inbox_size, sum(self.sizes))
        networks = 1 if spec["shared"] else self.count
        self.networks = nn.ModuleList(Agent(spec, *shape) for _ in range(networks))

    def first_carry(self, rows: int, device: Any = "cpu") -> Carry:
        shapes = (
            (self.spec["memory"], self.spec["hidden"][0]),
            (self.channel.size,),
            (self.choices,),
        )
        return Carry(*(torch.zeros(rows, self.count, *shape, device=device) for shape in shapes))

    def step(
        self,
        seen: dict[str, Tensor],
        carry: Carry,
        rng: np.random.Generator | None,
        pick_symbols: Callable[[Tensor], Tensor],
    ) -> Turn:
        """One step of a team. `pick_symbols` chooses discrete messages from their values."""
        features = seen["features"]
        identity = torch.eye(self.count, device=features.device).expand(len(features), -1, -1)
        (embedded,) = self._each(
            Agent.embed, features, torch.cat([identity, carry.last_choices], 2)
        )

        def listen(messages: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            return embedded, self.channel.deliver(messages, seen["hears"], rng), carry.memory

        # With no delay the carry holds no messages, so the first pass is on the observation alone.
        thought = listen(carry.messages)
        heads, memory = self.think(*thought)
        spoken, symbols = heads, None
        if self.channel.kind == "discrete":
            symbols = pick_symbols(heads.speech)
        messages = self._write(heads, symbols, rng) * seen["present"].unsqueeze(-1)
        if self.channel.size and not self.spec["delay"]:
            thought = listen(messages)
            heads, memory = self.think(*thought)
        return Turn(heads, spoken, messages, symbols, thought, memory)

    def next_carry(self, turn: Turn, actions: Tensor) -> Carry:
        chosen = [nn.functional.one_hot(actions, self.sizes[0])]
        if turn.symbols is not None:
            chosen.append(nn.functional.one_hot(turn.symbols, self.channel.size))
        messages = turn.messages if self.spec["delay"] else torch.zeros_like(turn.messages)
        return Carry(turn.memory, messages, torch.cat(chosen, 2)[..., : self.choices].float())

    def think(self, embedded: Tensor, inbox: Tensor, memory: Tensor) -> tuple[Heads, Tensor]:
        outputs, memory = self._each(Agent.think, embedded, inbox, memory)
        values, logits, speech, gate = outputs.split(self.sizes, dim=-1)
        return Heads(values, logits, speech, gate.sigmoid()), memory

    def _write(
        self, heads: Heads, symbols: Tensor | None, rng: np.random.Generator | None
    ) -> Tensor:
        if symbols is not None:
            messages = nn.functional.one_hot(symbols, self.channel.size).float()
        elif self.channel.kind == "q_values":
            messages = heads.values.detach()
        else:
            messages = self.channel.encode(heads.speech, rng)
        return messages * heads.gate if self.spec["gate"] else messages

    def _each(self, method: Callable[..., Any], *tensors: Tensor) -> list[Tensor]:
        """Apply an Agent's method to every agent's share of the tensors."""
        if len(self.networks) == 1:
            results = method(self.networks[0], *(tensor.flatten(0, 1) for tensor in tensors))
            return [result.unflatten(0, tensors[0].shape[:2]) for result in results]
        shares = [method(net, *(t[:, i] for t in tensors)) for i, net in enumerate(self.networks)]
        return [torch.stack(parts, dim=1) for parts in zip(*shares, strict=True)]


def allowed(scores: Tensor, masks: Tensor) -> Tensor:
    return scores.masked_fill(~masks, FORBIDDEN)
