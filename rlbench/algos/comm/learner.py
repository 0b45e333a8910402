"""The learner of commdqn, commac, DIAL and RIAL, under the off-policy driver."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlbench import seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.comm import dial, idle_keys, team
from rlbench.algos.comm.demonstration import Curriculum
from rlbench.algos.comm.experience import Summary, TeamActor
from rlbench.algos.comm.losses import team_loss
from rlbench.algos.comm.settings import CommSettings
from rlbench.algos.comm.statistics import TeamStatistics
from rlbench.algos.comm.unroll import unroll
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.experience import Experience
from rlbench.algos.off_policy.learner import Learner, Order
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.on_policy.advantages import critic_metrics, realised_returns
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.envs import spaces
from rlbench.envs.factory import env_factory
from rlbench.envs.teams import goes_on
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.teams.agents import Agents
from rlbench.policies.teams.policy import normalised
from rlbench.policies.torch_network import seeded
from rlbench.rollout.shaping import Shaping


class TeamLearner(Learner):
    """An online team that descends `team_loss` on sequences, and a target copy of it."""

    UPDATES_PER_PAUSE = 1

    @classmethod
    def check(cls, setup: Setup, settings: CommSettings) -> None:
        team.check_team(setup, settings)

    @classmethod
    def idle_keys(cls, setup: Setup, settings: CommSettings) -> dict[str, str]:
        return super().idle_keys(setup, settings) | idle_keys.of_replay_team(setup, settings)

    @classmethod
    def entry_bytes(cls, setup: Setup, settings: CommSettings) -> int:
        spec = team.describe_team(setup, settings)
        agents = len(spec["agents"])
        steps = team.sequence_length(settings, setup.info) + 1
        feature_bytes = np.dtype(spaces.precision(setup.info.observation_space)).itemsize
        per_step = feature_bytes * spec["inputs"] + spec["actions"] + agents + 22
        state = spec["memory"] * spec["hidden"][0] + 2 * (spec["message_size"] + spec["actions"])
        return agents * (steps * per_step + 4 * state * team.stores_states(settings, setup.info))

    def __init__(self, setup: Setup, settings: CommSettings) -> None:
        self.setup = setup
        self.settings = settings
        spec = team.describe_team(setup, settings)
        self.base = PolicyData.describe("team", setup.env, setup.info, team=spec)
        with seeded(seeding.derive(setup.seed, "weights")):
            self.online = Agents(spec)
        if setup.model.init_from:
            self.online.load(storage.read(setup.model.init_from).arrays)
        self.networks = Networks([[self.online]], setup.device)
        self.target: Any = self.networks.targets[0]
        self.optimiser = _torch_optimiser(settings, self.networks)

        self.statistics = TeamStatistics(setup, settings.normalise)
        self.reward_scale = RewardScale(settings.gamma, settings.scale_rewards)
        self.curriculum = Curriculum(settings, setup.env) if settings.demonstration else None
        self.steps = 0
        self._last_update: dict[str, float] = {}
        self._returns: list[np.ndarray] = []  # predicted and realised, in the round that came last

    def update(
        self, replay: Replay, rows: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        settings = self.settings
        batch = self.batch({name: column[rows] for name, column in replay.arrays.items()})
        importance = None if weights is None else self._tensor(weights)
        steps = unroll(self.online, self.target, batch, settings.gamma, settings.stateless, rng)
        loss, errors = team_loss(settings, self.online, steps, importance)
        learning.check_finite(loss.item(), "algo.learning_rate")

        self.networks.gradient.zero_()
        loss.backward()
        norm = self.networks.clip_gradient(settings.max_gradient_norm)
        if self.optimiser:
            self.optimiser.step()
        else:
            self.networks.adams[0].step(settings.learning_rate, settings.momentum)
        if self.updates % settings.target_every == 0:
            self.networks.target_weights.copy_(self.networks.weights)
        self._last_update = {"loss": loss.item(), "critic_gradient_norm": norm}
        return None if weights is None else errors.cpu().numpy()

    def batch(self, sequences: dict[str, np.ndarray]) -> dict[str, Tensor]:
        """Return sequences of the replay as tensors, in the networks' units."""
        terminated = ~goes_on(sequences)[:, 1:]
        rewards = self.reward_scale.rewards(sequences["rewards"].astype(float), terminated)
        arrays = normalised(sequences, self.statistics.scaling) | {"rewards": rewards}
        batch: dict[str, Tensor] = spaces.map_batch(self._tensor, arrays)
        return batch

    def policy(self) -> PolicyData:
        policy = self._policy_at(self.steps, self._arrays())
        return policy.with_sampling() if self.settings.actor else policy

    def order(self, number: int) -> Order:
        return {"policy": self._arrays(), "steps": self.steps}

    def actor(self, order: Order) -> TeamActor:
        settings = self.settings
        info = self.setup.info
        env = self.curriculum.env(order["number"]) if self.curriculum else self.setup.env
        env = env.after(order["steps"])
        return TeamActor(
            env=env_factory(env),
            shaping=Shaping.of(env.shaping, info.max_steps),
            policy=self._policy_at(order["steps"], order["policy"]),
            epsilon=self._epsilon_at(order["steps"]),
            length=team.sequence_length(settings, info),
            stores_states=team.stores_states(settings, info),
            own_share=settings.own_share,
            gathers_statistics=self.statistics.gathers,
        )

    def demonstrations(self, order: Order) -> list[Experience]:
        shown = self.curriculum.newly_shown(order["number"]) if self.curriculum else None
        return [Experience(len(shown.actions), *self.actor(order).digest(shown))] if shown else []

    def observe(self, experience: Experience) -> None:
        self.steps += experience.steps
        if experience.summary is None:
            return
        summary = Summary(*experience.summary)
        outcomes = Outcomes(*summary.outcomes)
        outcomes.report_to(self.reward_scale)
        if summary.moments is not None:
            self.statistics.add(summary.moments)
        if summary.values is not None:
            realised = realised_returns(
                outcomes, summary.lengths, summary.values, self.reward_scale
            )
            self._returns.append(np.stack([summary.values, realised])[:, outcomes.acting])

    @property
    def warm(self) -> bool:
        return self.steps >= self.settings.warmup_steps

    def prepare(self) -> None:
        sigma = dial.dru_sigma(self.settings, self.steps)
        self.online.messages.dru_sigma = self.target.messages.dru_sigma = sigma

    def metrics(self) -> dict[str, float]:
        return self._last_update

    def round_metrics(self, order: Order) -> dict[str, float]:
        metrics = {"epsilon": self._epsilon_at(order["steps"])}
        values, realised = np.hstack([np.zeros((2, 0)), *self._returns])
        self._returns.clear()
        if len(values):
            metrics |= critic_metrics(values, realised, realised, self.reward_scale)
        return metrics

    def state(self) -> dict[str, Any]:
        return {
            "networks": self.networks.state(),
            "optimiser": learning.moments_of(self.optimiser) if self.optimiser else None,
            "moments": self.statistics.state(),
            "rewards": self.reward_scale.state(),
            "steps": self.steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.restore(state["networks"])
        if self.optimiser:
            learning.load_moments(self.optimiser, state["optimiser"])
        self.statistics.restore(state["moments"])
        self.reward_scale.restore(state["rewards"])
        self.steps = state["steps"]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.setup.device)

    def _arrays(self) -> dict[str, np.ndarray]:
        return self.online.arrays() | self.statistics.scaling

    def _policy_at(self, steps: int, arrays: dict[str, np.ndarray]) -> PolicyData:
        spec = self.base.spec["team"] | {"dru_sigma": dial.dru_sigma(self.settings, steps)}
        return PolicyData(self.base.spec | {"team": spec}, arrays)

    def _epsilon_at(self, steps: int) -> float:
        settings = self.settings
        progress = min(steps / settings.epsilon_steps, 1.0)
        return settings.epsilon_start + progress * (settings.epsilon_end - settings.epsilon_start)


def _torch_optimiser(settings: CommSettings, networks: Networks) -> torch.optim.Optimizer | None:
    """Return SGD or RMSprop for all the weights as one vector. The networks have their own Adam."""
    if settings.optimiser == "adam":
        return None
    weights = networks.weights.detach()
    weights.grad = networks.gradient
    if settings.optimiser == "sgd":
        return torch.optim.SGD([weights], settings.learning_rate, settings.momentum)
    return torch.optim.RMSprop([weights], settings.learning_rate, 0.95, momentum=settings.momentum)
