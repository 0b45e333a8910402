"""The policy of a team of communicating agents."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.envs.teams import Team
from rlbench.policies.distributions import Categoricals, Distribution, Gaussian
from rlbench.policies.episode_noise import EpisodeNoise
from rlbench.policies.features import scaled, scaling_in
from rlbench.policies.normaliser import Scaling
from rlbench.policies.policy import Decision, Memory, Policy, PolicyData
from rlbench.policies.teams.agents import Agents, RecurrentState, Turn, allowed
from rlbench.policies.teams.channel import TAMPERING
from rlbench.policies.teams.messages import Heads
from rlbench.policies.torch_network import seeded

MAX_CAPTIONED = 40  # numbers, in all agents' messages


def team_of(data: PolicyData) -> Team:
    """Return the agents and the spaces that a policy was made for."""
    observation_space = spaces.from_json(data.spec["observation_space"])
    return Team(observation_space, spaces.from_json(data.spec["action_space"]))


def normalised(seen: Batch, scaling: Scaling) -> Batch:
    """Return a team's batch with the features that its networks get, whatever its leading axes."""
    features = seen["features"]
    flat = features.reshape(-1, features.shape[-2] * features.shape[-1])
    return seen | {"features": scaled(flat, scaling).reshape(features.shape)}


class TeamPolicy(Policy):
    """A team as it is scored: with a clean channel, and its likeliest actions unless it samples."""

    rng: np.random.Generator | None = (
        None  # Only an explorer has one, which makes the channel noisy.
    )

    def __init__(self, data: PolicyData) -> None:
        self.team = team_of(data)
        with seeded(0):
            self.agents = Agents(data.spec["team"])
        self.agents.load(data.arrays)
        self.agents.channel.tamper = TAMPERING.get(data.spec.get("channel", ""))
        self.scaling = scaling_in(data.arrays)
        self.samples = data.samples
        self.distribution: Distribution = Categoricals([self.agents.spec["actions"]])
        if "log_std" in data.arrays:
            self.distribution = Gaussian(data.arrays["log_std"])

    def start(self, members: np.ndarray) -> None:
        first_state = self.agents.first_state(len(members))
        self._state = {name: part.numpy() for name, part in first_state._asdict().items()}
        self.messages = np.zeros((len(members), self.agents.count, 0), dtype=np.float32)
        if self.samples:
            self._episode_noise = EpisodeNoise(len(members), self.team.masks.shape)

    def restart(self, lanes: np.ndarray) -> None:
        for part in self._state.values():
            part[lanes] = 0

    def seed_lanes(self, lanes: np.ndarray, seeds: np.ndarray) -> None:
        if self.samples:
            self._episode_noise.seed(lanes, seeds)

    def memory(self) -> Memory:
        if not self.agents.recurrent:
            return {}
        return {name: part.copy() for name, part in self._state.items()}

    def remember(self, memory: Memory) -> None:
        for name, part in memory.items():
            self._state[name][:] = part

    @torch.no_grad()
    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        self._seen = spaces.map_batch(torch.from_numpy, normalised(observations, self.scaling))
        before = {name: part[lanes] for name, part in self._state.items()}
        state = RecurrentState(**spaces.map_batch(torch.from_numpy, before))
        self._turn = turn = self.agents.step(self._seen, state, self.rng, self.choose)
        self.messages = turn.messages.numpy()

        self._noise = self.action_noise(lanes)
        drawn = self._draw(turn.heads)
        actions = self._actions(drawn)
        if self.agents.recurrent:
            for name, part in self.agents.next_state(turn, actions)._asdict().items():
                self._state[name][lanes] = part.numpy()
        return Decision(actions.numpy(), self.extras(turn, drawn, actions, before))

    def action_noise(self, lanes: np.ndarray) -> np.ndarray | None:
        """Return the standard normal noise that actions are drawn with, if they are drawn."""
        return self._episode_noise(lanes) if self.samples else None

    def choose(self, scores: Tensor, masks: Tensor | None = None) -> Tensor:
        """Return the index of each agent's best action or symbol."""
        return (scores if masks is None else allowed(scores, masks)).argmax(dim=-1)

    def extras(
        self, turn: Turn, drawn: Tensor, actions: Tensor, state_before: Memory
    ) -> dict[str, Any]:
        """Return what a learner wants of a step beside its actions."""
        return {}

    @property
    def heard(self) -> np.ndarray:
        """The messages behind the last actions, by sender."""
        return self._turn.heard.numpy()

    @torch.no_grad()
    def reply(self, heard: np.ndarray) -> np.ndarray:
        """Return what the last actions would have been, had these messages come instead."""
        embedded, _, hidden = self._turn.inputs
        messages = torch.from_numpy(heard)
        inputs = self.agents.receive(embedded, hidden, messages, self._seen["hears"], None)
        heads, _ = self.agents.recur(*inputs)
        return self._actions(self._draw(heads)).numpy()

    def loudness(self) -> np.ndarray:
        """Return the root mean square of each agent's last message in lane 0, up to 1."""
        said = self.messages[0]
        loudness: np.ndarray = np.sqrt((said**2).sum(axis=1) / max(said.shape[1], 1)).clip(max=1)
        return loudness

    def messages_by_name(self) -> dict[str, np.ndarray]:
        """Return each agent's last message in lane 0."""
        said = zip(self.team.agents, self.messages[0], strict=True)
        return {agent: message.copy() for agent, message in said if message.size}

    def captions(self) -> list[str]:
        if self.messages[0].size > MAX_CAPTIONED:
            return [f"Mean loudness of the messages: {self.loudness().mean():.2f}"]
        return [
            f"{agent} says " + " ".join(f"{value:+.2f}" for value in message)
            for agent, message in self.messages_by_name().items()
        ]

    def _draw(self, heads: Heads) -> Tensor:
        """Return continuous actions before their tanh, or else scores whose best is the action."""
        if not self.agents.spec["actor"]:
            return heads.values
        if self._noise is None:
            return heads.logits
        outputs = heads.logits
        if not self.team.continuous:
            outputs = allowed(outputs, self._seen["masks"])
        return torch.from_numpy(self.distribution.draw(outputs.numpy(), self._noise))

    def _actions(self, drawn: Tensor) -> Tensor:
        masks = self._seen["masks"]
        return drawn.tanh() * masks if self.team.continuous else self.choose(drawn, masks)


class TeamExplorer(TeamPolicy):
    """A team in training. Its channel is noisy, and an actor always draws its actions.

    With the chance `epsilon`, an agent's action or symbol is a random one.
    """

    rng: np.random.Generator

    def __init__(self, data: PolicyData, rng: np.random.Generator, epsilon: float = 0.0) -> None:
        super().__init__(data)
        self.rng = rng
        self.epsilon = epsilon

    def action_noise(self, lanes: np.ndarray) -> np.ndarray | None:
        if not self.agents.spec["actor"]:
            return None
        return self.rng.standard_normal((len(lanes), *self.team.masks.shape), np.float32)

    def choose(self, scores: Tensor, masks: Tensor | None = None) -> Tensor:
        if self.epsilon:
            at_random = torch.from_numpy(self.rng.random((*scores.shape[:2], 1)) < self.epsilon)
            scores = torch.where(at_random, torch.from_numpy(self.rng.random(scores.shape)), scores)
        return super().choose(scores, masks)
