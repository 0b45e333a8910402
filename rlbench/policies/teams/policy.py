"""The policy of a team of communicating agents."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.envs.teams import Team
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.policies.teams.agents import Agents, RecurrentState, Turn, allowed
from rlbench.policies.teams.channel import TAMPERING
from rlbench.policies.teams.messages import Heads
from rlbench.policies.torch_network import seeded

MAX_CAPTIONED = 40  # numbers, in all agents' messages


class TeamPolicy(Policy):
    """Greedy and with a clean channel, unless told to explore.

    Its extras are the `symbols` that it chose, and on request its recurrent `state` before that.
    """

    def __init__(self, data: PolicyData) -> None:
        self.team = Team(
            *(spaces.from_json(data.spec[n]) for n in ("observation_space", "action_space"))
        )
        with seeded(0):
            self.agents = Agents(data.spec["team"])
        self.agents.load(data.arrays)
        self.agents.channel.tamper = TAMPERING.get(data.spec.get("channel", ""))
        self.rng: np.random.Generator | None = None
        self.epsilon, self.reports_state = 0.0, False

    def explore(self, epsilon: float, rng: np.random.Generator, reports_state: bool) -> None:
        self.epsilon, self.rng, self.reports_state = epsilon, rng, reports_state

    def start(self, members: np.ndarray) -> None:
        self.state, self.lanes = self.agents.first_state(len(members)), np.arange(len(members))
        self.messages = np.zeros((len(members), self.agents.count, 0), dtype=np.float32)

    def restart(self, lanes: np.ndarray) -> None:
        self.state = RecurrentState(*(part.clone() for part in self.state))
        for part in self.state:
            part[np.searchsorted(self.lanes, lanes)] = 0

    @torch.no_grad()
    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        if len(lanes) < len(self.lanes):
            rows, self.lanes = np.searchsorted(self.lanes, lanes), lanes
            self.state = RecurrentState(*(part[rows] for part in self.state))
        seen = {name: torch.from_numpy(array) for name, array in observations.items()}
        turn = self.agents.step(seen, self.state, self.rng, self._choose)
        actions, extras = self.decide(turn, seen["masks"])
        if self.reports_state:
            extras["state"] = {name: part.numpy() for name, part in self.state._asdict().items()}
        self.state, self.messages = self.agents.next_state(turn, actions), turn.messages.numpy()
        self.turn, self.seen = turn, seen
        return Decision(actions.numpy(), extras)

    def decide(self, turn: Turn, masks: Tensor) -> tuple[Tensor, dict[str, Any]]:
        """The actions, and the extras."""
        actions = self._actions(turn.heads, masks)
        symbols = (
            torch.zeros(masks.shape[:2], dtype=torch.long) if turn.symbols is None else turn.symbols
        )
        return actions, {"symbols": symbols.numpy()}

    @property
    def heard(self) -> np.ndarray:
        """The messages behind the last actions, by sender."""
        return self.turn.heard.numpy()

    @torch.no_grad()
    def reply(self, heard: np.ndarray) -> np.ndarray:
        """What the last actions would have been, had these messages come instead."""
        embedded, _, hidden = self.turn.inputs
        inputs = self.agents.receive(
            embedded, hidden, torch.from_numpy(heard), self.seen["hears"], None
        )
        return self._actions(self.agents.recur(*inputs)[0], self.seen["masks"]).numpy()

    def loudness(self) -> np.ndarray:
        """Of each agent's last message in lane 0: its root mean square, up to 1."""
        said = self.messages[0]
        loudness: np.ndarray = np.sqrt((said**2).sum(axis=1) / max(said.shape[1], 1)).clip(max=1)
        return loudness

    def messages_by_name(self) -> dict[str, np.ndarray]:
        said = zip(self.team.agents, self.messages[0], strict=True)
        return {agent: message.copy() for agent, message in said if message.size}

    def captions(self) -> list[str]:
        if self.messages[0].size > MAX_CAPTIONED:
            return [f"Mean loudness of the messages: {self.loudness().mean():.2f}"]
        return [
            f"{agent} says " + " ".join(f"{value:+.2f}" for value in message)
            for agent, message in self.messages_by_name().items()
        ]

    def _actions(self, heads: Heads, masks: Tensor) -> Tensor:
        if self.team.continuous:
            return heads.logits.tanh() * masks
        if not self.agents.spec["actor"]:
            return self._choose(heads.values, masks)
        scores = heads.logits
        if self.rng is not None:  # the largest after Gumbel noise is a draw from the softmax
            scores = scores + torch.from_numpy(self.rng.gumbel(size=scores.shape))
        return self._choose(scores, masks)

    def _choose(self, scores: Tensor, masks: Tensor | None = None) -> Tensor:
        if self.rng is not None and self.epsilon:
            wild = torch.from_numpy(self.rng.random((*scores.shape[:2], 1)) < self.epsilon)
            scores = torch.where(wild, torch.from_numpy(self.rng.random(scores.shape)), scores)
        return (scores if masks is None else allowed(scores, masks)).argmax(dim=-1)
