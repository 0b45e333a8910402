"""PPO for communicating agents. With no message it is IPPO, or MAPPO with the central critic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Le
from torch import Tensor, nn

from rlbench import machine, seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.comm import initial_weights, rounds, team
from rlbench.algos.on_policy.learner import Learner
from rlbench.algos.on_policy.minibatches import Losses
from rlbench.algos.on_policy.ppo import clipped_surrogate
from rlbench.algos.on_policy.settings import EpochSettings
from rlbench.algos.settings import Capabilities
from rlbench.envs import spaces
from rlbench.envs.teams import Team
from rlbench.policies import storage
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import PolicyData
from rlbench.policies.specs import Pooling, TeamSpec
from rlbench.policies.teams.agents import Agents
from rlbench.policies.torch_network import export_weights, perceptron, seeded
from rlbench.rollout.shaping import Shaping
from rlbench.settings import Count, Natural, NonNegative, Positive, Share


@dataclass(frozen=True)
class TeamPPOSettings(EpochSettings):
    """The keys of conf/algo/commppo.yaml."""

    STRUCTURAL = ("initial_std", "embedding_std", "message_size", "delay", "memory")

    message: Literal["none", "learned"]
    message_size: Annotated[Count, Le(1024)]
    delay: Annotated[Natural, Le(1)]
    pooling: Pooling
    gate: bool
    gate_cost: NonNegative
    shared: bool
    memory: Annotated[Natural, Le(8)]
    team_share: Share
    central_critic: bool
    clip: Positive
    value_weight: Positive
    entropy_weight: NonNegative
    barrier_weight: NonNegative
    embedding_std: Positive | None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(("dense", "convolutional"), image_model="cnn", teams=True)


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


class TeamPPO(Learner):
    """Every agent climbs its own advantages, and a receiver's gradient trains its senders."""

    @classmethod
    def check(cls, setup: Setup, settings: TeamPPOSettings) -> None:
        team.check_agents(setup, spec := _describe(setup, settings))
        steps = settings.actors * (settings.steps + settings.lanes * (setup.info.max_steps or 0))
        machine.require_memory(
            steps * len(spec["agents"]) * (20 * spec["inputs"] + 5 * len(spec["agents"]) + 100),
            "algo.actors, algo.steps, algo.lanes: a round",
            "Lower one of them.",
        )

    def __init__(self, setup: Setup, settings: TeamPPOSettings) -> None:
        self.setup, self.settings, spec = setup, settings, _describe(setup, settings)
        self.base = PolicyData.describe("team", setup.env, setup.info, team=spec)
        self.recurrent = bool(settings.memory or (settings.delay and settings.message != "none"))
        with seeded(seeding.derive(setup.seed, "weights")):
            self.agents = Agents(spec)
            initial_weights.draw(self.agents, settings.embedding_std)
            self.critic = CentralCritic(spec) if settings.central_critic else None
        if setup.model.init_from:
            self.agents.load(storage.read(setup.model.init_from).arrays)
        self.networks = nn.ModuleList([self.agents, *filter(None, [self.critic])])
        log_std = torch.full([spec["actions"] * spec["continuous"]], math.log(settings.initial_std))
        self.networks.log_std = self.log_std = nn.Parameter(log_std)
        self.optimiser = learning.adam(self.networks.to(setup.device).parameters(), 0.0)
        self.return_moments, self.steps = Moments.empty(1), 0

    def losses(self, batch: rounds.Rows, counts: list[int]) -> tuple[Tensor, Losses]:
        """PPO's loss and its parts, each a mean over the agents that acted."""
        settings, acting = self.settings, batch["acting"]

        def mean(of_agents: Tensor) -> Tensor:
            return (of_agents * acting).sum() / acting.sum().clamp(min=1)

        logits, values, gates = self._outputs(batch, counts)
        log_probs, entropies = rounds.score(logits, self.log_std, batch["masks"], batch["drawn"])
        ratio = (log_ratio := (log_probs - batch["log_probs"]) * acting).exp()
        policy_loss = -mean(clipped_surrogate(ratio, batch["advantages"], settings.clip))
        value_loss, entropy = mean((values - batch["returns"]).square()), mean(entropies)
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        if settings.barrier_weight and not len(self.log_std):
            loss = loss + settings.barrier_weight * mean(rounds.barrier(logits, batch["masks"]))

        kl, clipped = mean(ratio - 1 - log_ratio), mean((ratio - 1).abs() > settings.clip)
        parts = Losses(*torch.stack([policy_loss, value_loss, entropy, kl, clipped]).tolist())
        return loss + settings.gate_cost * mean(gates.sum(2)), parts

    def learn(
        self, digests: list[Any], rng: np.random.Generator, pause: Callable[[], None]
    ) -> dict[str, float]:
        settings, (rows, lengths) = self.settings, spaces.concatenate(list(map(tuple, digests)))
        self.optimiser.param_groups[0]["lr"] = settings.rate_after(self.steps)
        self.steps += int((lengths - 1).sum())
        if not rows["acting"].any():
            return {}
        rows |= self._targets(rows, lengths, rng)
        reports = []
        for _ in range(settings.epochs):
            for steps in rounds.minibatches(lengths, settings.batch_size, self.recurrent, rng):
                loss, parts = self.losses(*self._fed(rows, steps))
                learning.descend(self.optimiser, loss, settings.max_gradient_norm)
                reports.append(parts)
                pause()
        means = Losses(*np.mean(reports, axis=0).tolist())
        learning.check_finite(means.policy_loss + means.value_loss, "algo.learning_rate")
        return means._asdict()

    def policy(self) -> PolicyData:
        return self.base.holding(**self.agents.arrays())

    def behaviour(self) -> rounds.SamplingTeam:
        shaping = Shaping.of(self.setup.env.shaping, self.setup.info.max_steps)
        log_std = self.log_std.numpy(force=True).copy()
        return rounds.SamplingTeam(self.policy(), log_std, shaping, self.settings.team_share)

    def state(self) -> dict[str, Any]:
        return {
            "networks": export_weights(self.networks),
            "optimiser": learning.moments_of(self.optimiser),
            "returns": tuple(self.return_moments),
            "steps": self.steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(spaces.map_batch(torch.tensor, state["networks"]))
        learning.load_moments(self.optimiser, state["optimiser"])
        self.return_moments, self.steps = Moments(*state["returns"]), state["steps"]

    def _outputs(self, batch: rounds.Rows, counts: list[int]) -> tuple[Tensor, Tensor, Tensor]:
        """The actor's outputs, the values and the gates."""
        heads, gates = rounds.replay(self.agents, batch, counts)
        values = self.critic(batch["features"], batch["present"]) if self.critic else heads.values
        return heads.logits, values[..., 0], gates

    @torch.no_grad()
    def _targets(self, rows: rounds.Rows, lengths: np.ndarray, rng: np.random.Generator) -> Any:
        settings, values = self.settings, np.empty(rows["acting"].shape, np.float32)
        for steps in rounds.minibatches(lengths, settings.batch_size, self.recurrent, rng):
            values[np.concatenate(steps)] = self._outputs(*self._fed(rows, steps))[1].cpu()
        found, self.return_moments = rounds.advantages_of(
            rows, values, settings.gamma, settings.gae_lambda, self.return_moments
        )
        counted = found[rows["acting"]]
        normalised = (found - counted.mean()) / (counted.std() + 1e-8)
        return {"advantages": normalised, "returns": found + values}

    def _fed(self, rows: rounds.Rows, steps: list[np.ndarray]) -> tuple[rounds.Rows, list[int]]:
        chosen, device = np.concatenate(steps), self.setup.device
        batch = {name: torch.from_numpy(column[chosen]).to(device) for name, column in rows.items()}
        return batch, list(map(len, steps))


def _describe(setup: Setup, settings: TeamPPOSettings) -> TeamSpec:
    continuous = Team(setup.info.observation_space, setup.info.action_space).continuous
    clean = {
        "dru_sigma": None,
        "delivery": 1.0,
    }  # Noise in the channel would be noise in the ratio.
    return team.describe_agents(
        setup, settings, **clean, actor=True, state_value=True, continuous=continuous
    )
