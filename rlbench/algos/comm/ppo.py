"""PPO for communicating agents. With no message it is IPPO, or MAPPO with the central critic."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.algos.comm import initial_weights, team
from rlbench.algos.comm.settings import TeamPPOSettings
from rlbench.algos.gradient.learner import GradientLearner
from rlbench.algos.gradient.modules import Free
from rlbench.algos.on_policy.ppo import Minibatch, Prediction, ppo_loss
from rlbench.policies import storage
from rlbench.policies.distributions import Categoricals, Gaussian
from rlbench.policies.specs import TeamSpec
from rlbench.policies.teams.agents import Agents, RecurrentState, allowed
from rlbench.policies.teams.messages import Heads
from rlbench.policies.torch_network import perceptron, seeded


class TeamInputs(NamedTuple):
    """What a team saw on some steps. A recurrent team's steps are whole pieces of episodes."""

    seen: dict[str, Tensor]  # a team's batch, with the `actions` that followed
    lengths: list[int] | None = None  # of the pieces
    first_state: RecurrentState | None = None  # with a row for each piece


class CentralCritic(nn.Module):
    """Each agent's value, from its own observation and the mean of all agents' encoded ones."""

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__()
        width = spec["hidden"][0]
        self.encode = nn.Linear(spec["inputs"], width)
        self.identity = nn.Parameter(torch.zeros(len(spec["agents"]), width))
        self.judge = perceptron([2 * width, width, 1], "relu")

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        own = (self.encode(features) + self.identity).relu() * present[..., None]
        everyone = own.mean(1, keepdim=True).expand_as(own)
        values: Tensor = self.judge(torch.cat([own, everyone], 2))
        return values


class TeamPPO(GradientLearner):
    """Every agent climbs its own advantages, and a receiver's gradient trains its senders."""

    settings: Any

    def __init__(self, setup: Setup, settings: TeamPPOSettings) -> None:
        super().__init__(setup, settings)  # type: ignore[arg-type]  # It takes no `algo.learner`.
        spec = team.describe_ppo_team(setup, settings)
        with seeded(seeding.derive(setup.seed, "weights")):
            self.agents = Agents(spec)
            initial_weights.draw(self.agents, settings.embedding_std)
            self.critic = CentralCritic(spec) if settings.central_critic else None
        if setup.model.init_from:
            self.agents.load(storage.read(setup.model.init_from).arrays)
        deviations = spec["actions"] if spec["continuous"] else 0
        self.log_std = Free([math.log(settings.initial_std)] * deviations)
        self.assemble()

    def network_groups(self) -> list[list[nn.Module]]:
        actor: list[nn.Module] = [self.agents, self.log_std]
        return [actor, [self.critic]] if self.critic else [actor]

    def loss(self, batch: Minibatch) -> Tensor:
        """Return PPO's loss over the agents that acted, with the gate's cost and the barrier."""
        settings = self.settings
        acting = batch.inputs.seen["acting"]
        heads, gates = replay(self.agents, batch.inputs)
        values = self.values(batch.inputs, heads)[acting]
        logits = heads.logits[acting]
        batch = Minibatch(None, *(column[acting] for column in batch[1:]))

        log_probs, entropies = score(logits, self.log_std.values, batch.allowed, batch.actions)
        loss = ppo_loss(self, settings, batch, Prediction(log_probs, entropies, values))
        if settings.gate:
            loss = loss + settings.gate_cost * gates[acting].mean()
        if settings.barrier_weight and not len(self.log_std.values):
            loss = loss + settings.barrier_weight * barrier(logits, batch.allowed).mean()
        return loss

    def values(self, inputs: TeamInputs, heads: Heads | None = None) -> Tensor:
        """Return each agent's value. The agents' `heads` are computed if need be."""
        if self.critic:
            values: Tensor = self.critic(inputs.seen["features"], inputs.seen["present"])
        else:
            values = (heads or replay(self.agents, inputs)[0]).values
        return values.squeeze(-1)


def score(logits: Tensor, log_std: Tensor, masks: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """Return each agent's log π(a | o) and entropy. Without deviations, actions are discrete."""
    if not len(log_std):
        return Categoricals([logits.shape[-1]]).score_tensors(allowed(logits, masks), drawn)
    # Each number is scored alone, since the masks leave out those that an agent does not have.
    numbers = Gaussian(log_std[:, None])
    log_probs, entropies = numbers.score_tensors(logits[..., None], drawn[..., None])
    return (log_probs * masks).sum(-1), (entropies * masks).sum(-1)


def barrier(logits: Tensor, masks: Tensor) -> Tensor:
    """Return the mean of -log π over allowed actions. Its pull does not fade as π nears 0."""
    log_probs = allowed(logits, masks).log_softmax(-1)
    return -(log_probs * masks).sum(-1) / masks.sum(-1).clamp(min=1)


def replay(agents: Agents, inputs: TeamInputs) -> tuple[Heads, Tensor]:
    """Run a team over stored steps again. Return the heads behind its actions, and its gates."""
    seen, lengths, first_state = inputs
    device = seen["features"].device
    if lengths is None or first_state is None:
        state = agents.first_state(len(seen["features"]), device)
        turn = agents.step(seen, state, None, torch.argmax)
        return turn.heads, turn.spoken.gate

    # The longest pieces come first, so that those which go on are always the first few.
    sizes = torch.tensor(lengths, device=device)
    order = sizes.argsort(descending=True, stable=True)
    starts = (sizes.cumsum(0) - sizes)[order]
    state = RecurrentState(*(part[order] for part in first_state))
    rows, turns = [], []
    for step in range(max(lengths)):
        going = sum(length > step for length in lengths)
        rows.append(starts[:going] + step)
        now = {name: column[rows[-1]] for name, column in seen.items()}
        state = RecurrentState(*(part[:going] for part in state))
        turns.append(agents.step(now, state, None, torch.argmax))
        state = agents.next_state(turns[-1], now["actions"])

    places = torch.cat(rows).argsort()
    by_head = zip(*(turn.heads for turn in turns), strict=True)
    heads = Heads(*(torch.cat(parts)[places] for parts in by_head))
    return heads, torch.cat([turn.spoken.gate for turn in turns])[places]
