"""The one agent network behind every communicating learner, and a team of them on a channel.

Tensors are (rows, agents, ...) throughout.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies.distributions import FORBIDDEN
from rlbench.policies.specs import TeamSpec
from rlbench.policies.teams.channel import Channel
from rlbench.policies.teams.messages import KINDS, Generator, Heads, PickSymbols
from rlbench.policies.torch_network import ConvEncoder, export_weights, perceptron

STORED_AS = {"encode": "see", "receive": "hear"}  # the names of two layers in policy files


class Agent(nn.Module):
    """Sums embeddings of all its inputs, runs its GRUs if it has any, and feeds every head."""

    def __init__(self, spec: TeamSpec, own_inputs: int, inbox: int, outputs: int) -> None:
        super().__init__()
        first, *rest = spec["hidden"]
        if spec["channels"] and spec["shape"]:
            encoder = ConvEncoder(
                spec["shape"], spec["channels"], spec.get("kernels"), spec.get("strides")
            )
            self.encode: nn.Module = nn.Sequential(encoder, nn.Linear(encoder.features, first))
        else:
            self.encode = nn.Linear(spec["inputs"], first)
        self.recall = nn.Linear(own_inputs, first, bias=False)
        self.receive = nn.Linear(inbox, first, bias=False) if inbox else None
        self.activation = torch.relu if spec["activation"] == "relu" else torch.tanh
        self.cells = nn.ModuleList(nn.GRUCell(first, first) for _ in range(spec["memory"]))
        self.heads = perceptron([first, *rest, outputs], spec["activation"])
        self.query = nn.Linear(first, inbox) if inbox and spec["pooling"] == "attention" else None

    def embed(self, features: Tensor, own: Tensor) -> tuple[Tensor]:
        return (self.encode(features) + self.recall(own),)

    def ask(self, embedded: Tensor, hidden: Tensor) -> tuple[Tensor]:
        """Return what it would like to hear, from what it sees and remembers."""
        assert self.query
        return (self.query(self.activation(embedded) + hidden.sum(1)),)

    def recur(self, embedded: Tensor, inbox: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs and the next hidden state. `hidden` is (rows, layers, width)."""
        x = self.activation(embedded + self.receive(inbox) if self.receive else embedded)
        states = []
        for layer, cell in enumerate(self.cells):
            states.append(x := cell(x, hidden[:, layer]))
        return self.heads(x), torch.stack(states, dim=1) if states else hidden


class RecurrentState(NamedTuple):
    """What lasts from one step to the next."""

    hidden: Tensor
    messages: Tensor  # on their way, with a delay
    last_choices: Tensor  # one-hot: the action, and then the symbol if messages are discrete


class Turn(NamedTuple):
    """All that a team computes in one step."""

    heads: Heads
    spoken: Heads  # the pass that wrote the messages: without a delay, an earlier one
    messages: Tensor
    symbols: Tensor | None
    inputs: tuple[Tensor, Tensor, Tensor]  # the embedding, inbox and hidden state behind `heads`
    hidden: Tensor
    heard: Tensor  # the messages that this inbox was made of


class Agents(nn.Module):
    """A team: one shared network or one each, their messages, and the channel between them."""

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__()
        self.spec = spec
        self.count = len(spec["agents"])
        self.messages = messages = KINDS[spec["message"]](spec)
        self.channel = Channel(spec, messages.size)
        actions = spec["actions"]
        values = 1 if spec.get("state_value") else actions
        self.sizes = [values, actions * spec["actor"], messages.speech_size, int(spec["gate"])]
        # A discrete message earns its reward later, so its sender must know what it said.
        self.recurrent = bool(spec["memory"] or (spec["delay"] and messages.size))
        self.choices = (actions + messages.symbols) * self.recurrent
        shape = (self.count + self.choices, self.channel.inbox_size, sum(self.sizes))
        networks = 1 if spec["shared"] else self.count
        self.networks = nn.ModuleList(Agent(spec, *shape) for _ in range(networks))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return a copy of the weights, as a policy holds them."""
        return {_stored(name): array for name, array in export_weights(self).items()}

    def load(self, arrays: dict[str, np.ndarray]) -> None:
        """Take the weights among a policy's arrays."""
        self.load_state_dict({n: torch.tensor(arrays[_stored(n)]) for n in self.state_dict()})

    def first_state(self, rows: int, device: Any = "cpu") -> RecurrentState:
        """Return the state in which episodes begin, which is all zeros."""
        hidden = (self.spec["memory"], self.spec["hidden"][0])
        shapes = (hidden, (self.messages.size,), (self.choices,))
        return RecurrentState(*(torch.zeros(rows, self.count, *s, device=device) for s in shapes))

    def step(
        self, seen: dict[str, Tensor], state: RecurrentState, rng: Generator, pick: PickSymbols
    ) -> Turn:
        """Let every agent see, speak and listen once. `seen` is a team's batch, normalised."""
        features = seen["features"]
        used = None
        if "new" in seen:  # A newcomer inherits nothing, and empty places need no computing.
            old = ~seen["new"][..., None]
            used = seen["present"].flatten().nonzero()[:, 0]
            state = RecurrentState(state.hidden * old[..., None], *(s * old for s in state[1:]))
        identity = torch.eye(self.count, device=features.device).expand(len(features), -1, -1)
        own = torch.cat([identity, state.last_choices], 2)
        (embedded,) = self._each(Agent.embed, features, own, used=used)

        def receive(messages: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            return self.receive(embedded, state.hidden, messages, seen["hears"], rng)

        # With no delay the state holds no messages, so the first pass is on the observation alone.
        inputs = receive(state.messages)
        spoken, hidden = self.recur(*inputs, used)
        messages, symbols = self.messages.write(spoken, pick, rng)
        if self.spec["gate"]:
            messages = messages * spoken.gate
        messages = messages * seen["present"].unsqueeze(-1)
        heads = spoken
        if self.messages.size and not self.spec["delay"]:
            inputs = receive(messages)
            heads, hidden = self.recur(*inputs, used)
        if used is not None:
            hidden = torch.where(seen["present"][..., None, None], hidden, state.hidden)
        heard = state.messages if self.spec["delay"] else messages
        return Turn(heads, spoken, messages, symbols, inputs, hidden, heard)

    def receive(
        self, embedded: Tensor, hidden: Tensor, messages: Tensor, hears: Tensor, rng: Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the arguments of `recur`, once these messages have been delivered."""
        (queries,) = self._each(Agent.ask, embedded, hidden) if self.networks[0].query else (None,)
        return embedded, self.channel.deliver(messages, hears, rng, queries), hidden

    def next_state(self, turn: Turn, actions: Tensor) -> RecurrentState:
        """Return the state after a turn in which the agents took these actions."""
        continuous = self.spec.get("continuous")
        chosen = [actions if continuous else nn.functional.one_hot(actions, self.spec["actions"])]
        if turn.symbols is not None:
            chosen.append(nn.functional.one_hot(turn.symbols, self.messages.symbols))
        messages = turn.messages if self.spec["delay"] else torch.zeros_like(turn.messages)
        choices = torch.cat(chosen, 2)[..., : self.choices].float()
        return RecurrentState(turn.hidden, messages, choices)

    def recur(
        self, embedded: Tensor, inbox: Tensor, hidden: Tensor, used: Tensor | None = None
    ) -> tuple[Heads, Tensor]:
        """Return every agent's heads, and its next hidden state."""
        outputs, hidden = self._each(Agent.recur, embedded, inbox, hidden, used=used)
        values, logits, speech, gate = outputs.split(self.sizes, dim=-1)
        return Heads(values, logits, speech, gate.sigmoid()), hidden

    def _each(
        self, method: Callable[..., Any], *tensors: Tensor, used: Tensor | None = None
    ) -> list[Tensor]:
        """Apply an Agent's method to every agent's share of the tensors.

        A shared network keeps to the places in `used`, counted over all rows, and leaves zeros.
        """
        if len(self.networks) == 1:
            flat = [tensor.flatten(0, 1) for tensor in tensors]
            if used is None:
                results = method(self.networks[0], *flat)
            else:
                found = method(self.networks[0], *(part.index_select(0, used) for part in flat))
                results = [
                    part.new_zeros(len(flat[0]), *part.shape[1:]).index_copy_(0, used, part)
                    for part in found
                ]
            return [result.unflatten(0, tensors[0].shape[:2]) for result in results]
        shares = [method(net, *(t[:, i] for t in tensors)) for i, net in enumerate(self.networks)]
        return [torch.stack(parts, dim=1) for parts in zip(*shares, strict=True)]


def allowed(scores: Tensor, masks: Tensor) -> Tensor:
    """Return scores among which no forbidden action is the best, or has any probability."""
    return scores.masked_fill(~masks, FORBIDDEN)


def _stored(name: str) -> str:
    return ".".join(STORED_AS.get(part, part) for part in name.split("."))
