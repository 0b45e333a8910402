"""The policy of a team of communicating agents."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, View
from rlbench.envs.teams import Team
from rlbench.policies.agents import Agents, Carry, allowed
from rlbench.policies.channel import TAMPERING
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import seeded


class TeamPolicy:
    """Greedy and with a clean channel, unless told to explore."""

    view: View | None = None

    def __init__(self, data: PolicyData) -> None:
        self.team = Team(
            *(spaces.from_json(data.spec[n]) for n in ("observation_space", "action_space"))
        )
        with seeded(0):
            self.agents = Agents(data.spec["team"])
        self.agents.load_state_dict({name: torch.tensor(a) for name, a in data.arrays.items()})
        self.agents.channel.tamper = TAMPERING.get(data.spec.get("channel", ""))
        self.rng: np.random.Generator | None = None
        self.epsilon = 0.0

    def explore(self, epsilon: float, rng: np.random.Generator) -> None:
        self.epsilon, self.rng = epsilon, rng

    def start(self, members: np.ndarray) -> None:
        self.carry, self.lanes = self.agents.first_carry(len(members)), np.arange(len(members))
        self.messages = np.zeros((len(members), self.agents.count, 0), dtype=np.float32)

    @torch.no_grad()
    def act(self, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        if len(lanes) < len(self.lanes):
            rows, self.lanes = np.searchsorted(self.lanes, lanes), lanes
            self.carry = Carry(*(part[rows] for part in self.carry))
        seen = {name: torch.from_numpy(array) for name, array in observations.items()}
        turn = self.agents.step(seen, self.carry, self.rng, self._choose)
        scores = turn.heads.values
        if self.agents.spec["actor"]:
            scores = turn.heads.logits
            if self.rng is not None:  # the largest after Gumbel noise is a draw from the softmax
                scores = scores + torch.from_numpy(self.rng.gumbel(size=scores.shape))
        actions = self._choose(scores, seen["masks"])
        self.carry = self.agents.next_carry(turn, actions)
        self.messages = turn.messages.numpy()
        self.symbols = (torch.zeros_like(actions) if turn.symbols is None else turn.symbols).numpy()
        return actions.numpy()

    def act_by_name(self, observations: dict[str, Any], infos: dict[str, Any]) -> dict[str, int]:
        actions = self.act(self.team.pack([observations], [infos]), self.lanes)
        return self.team.unpack(actions[0], observations)

    def messages_by_name(self) -> dict[str, np.ndarray]:
        said = zip(self.team.agents, self.messages[0], strict=True)
        return {agent: message.copy() for agent, message in said if message.size}

    def captions(self) -> list[str]:
        """For videos."""
        return [
            f"{agent} says " + " ".join(f"{value:+.2f}" for value in message)
            for agent, message in self.messages_by_name().items()
        ]

    def _choose(self, scores: Tensor, masks: Tensor | None = None) -> Tensor:
        if self.rng is not None and self.epsilon:
            wild = torch.from_numpy(self.rng.random((*scores.shape[:2], 1)) < self.epsilon)
            scores = torch.where(wild, torch.from_numpy(self.rng.random(scores.shape)), scores)
        return (scores if masks is None else allowed(scores, masks)).argmax(dim=-1)
