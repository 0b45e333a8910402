"""The learner of commdqn, commac, DIAL and RIAL, under the off-policy driver."""

import copy
from typing import Any

import numpy as np
import torch

from rlbench import seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.comm import dial, team
from rlbench.algos.comm.demonstration import Curriculum
from rlbench.algos.comm.experience import TeamActor
from rlbench.algos.comm.losses import team_loss
from rlbench.algos.comm.settings import CommSettings
from rlbench.algos.comm.unroll import unroll
from rlbench.algos.off_policy.experience import Experience
from rlbench.algos.off_policy.learner import Learner, Order
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.envs.factory import env_factory
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.teams.agents import Agents
from rlbench.policies.torch_network import seeded
from rlbench.rollout.shaping import Shaping


class TeamLearner(Learner):
    """An online team that descends `team_loss` on sequences, and a target copy of it."""

    UPDATES_PER_PAUSE = 1

    @classmethod
    def check(cls, setup: Setup, settings: CommSettings) -> None:
        team.check_team(setup, settings)

    @classmethod
    def entry_bytes(cls, setup: Setup, settings: CommSettings) -> int:
        spec = team.describe_team(setup, settings)
        agents, steps = len(spec["agents"]), team.sequence_length(settings, setup.info) + 1
        per_step = 4 * spec["inputs"] + spec["actions"] + agents + 22
        state = spec["memory"] * spec["hidden"][0] + 2 * (spec["message_size"] + spec["actions"])
        return agents * (steps * per_step + 4 * state * team.stores_states(settings, setup.info))

    def __init__(self, setup: Setup, settings: CommSettings) -> None:
        self.setup, self.settings = setup, settings
        spec = team.describe_team(setup, settings)
        self.base = PolicyData.describe("team", setup.env, setup.info, team=spec)
        with seeded(seeding.derive(setup.seed, "weights")):
            self.online = Agents(spec).to(setup.device)
        if setup.model.init_from:
            self.online.load(storage.read(setup.model.init_from).arrays)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimiser = _optimiser(settings, list(self.online.parameters()))
        self.curriculum = Curriculum(settings, setup.env) if settings.demonstration else None
        self.steps = 0

    def update(
        self, replay: Replay, rows: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        settings, device = self.settings, self.setup.device
        batch = {name: torch.from_numpy(a[rows]).to(device) for name, a in replay.arrays.items()}
        importance = None if weights is None else torch.from_numpy(weights).to(device)
        steps = unroll(self.online, self.target, batch, settings.gamma, settings.stateless, rng)
        loss, errors = team_loss(settings, self.online, steps, importance)
        self.loss = loss.item()
        learning.check_finite(self.loss, "algo.learning_rate")
        learning.descend(self.optimiser, loss, settings.max_gradient_norm)
        if self.updates % settings.target_every == 0:
            self.target.load_state_dict(self.online.state_dict())
        return None if weights is None else errors.cpu().numpy()

    def policy(self) -> PolicyData:
        return self._policy_at(self.steps, self.online.arrays())

    def order(self, number: int) -> Order:
        return {"policy": self.online.arrays(), "steps": self.steps}

    def actor(self, order: Order) -> TeamActor:
        settings, info = self.settings, self.setup.info
        env = self.curriculum.env(order["number"]) if self.curriculum else self.setup.env
        env = env.after(order["steps"])
        return TeamActor(
            env_factory(env),
            Shaping.of(env.shaping, info.max_steps),
            self._policy_at(order["steps"], order["policy"]),
            self._epsilon_at(order["steps"]),
            team.sequence_length(settings, info),
            team.stores_states(settings, info),
            settings.own_share,
        )

    def demonstrations(self, order: Order) -> list[Experience]:
        shown = self.curriculum.newly_shown(order["number"]) if self.curriculum else None
        return [Experience(len(shown.actions), *self.actor(order).digest(shown))] if shown else []

    def observe(self, experience: Experience) -> None:
        self.steps += experience.steps

    @property
    def warm(self) -> bool:
        return self.steps >= self.settings.warmup_steps

    def prepare(self) -> None:
        sigma = dial.dru_sigma(self.settings, self.steps)
        self.online.messages.dru_sigma = self.target.messages.dru_sigma = sigma

    def metrics(self) -> dict[str, float]:
        return {"loss": self.loss}

    def round_metrics(self, order: Order) -> dict[str, float]:
        return {"epsilon": self._epsilon_at(order["steps"])}

    def state(self) -> dict[str, Any]:
        return {
            "online": self.online.arrays(),
            "target": self.target.arrays(),
            "optimiser": learning.moments_of(self.optimiser),
            "steps": self.steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.online.load(state["online"])
        self.target.load(state["target"])
        learning.load_moments(self.optimiser, state["optimiser"])
        self.steps = state["steps"]

    def _policy_at(self, steps: int, arrays: dict[str, np.ndarray]) -> PolicyData:
        spec = self.base.spec["team"] | {"dru_sigma": dial.dru_sigma(self.settings, steps)}
        return PolicyData(self.base.spec | {"team": spec}, arrays)

    def _epsilon_at(self, steps: int) -> float:
        start, end = self.settings.epsilon_start, self.settings.epsilon_end
        return start + min(steps / self.settings.epsilon_steps, 1.0) * (end - start)


def _optimiser(settings: CommSettings, parameters: list[Any]) -> torch.optim.Optimizer:
    rate, momentum = settings.learning_rate, settings.momentum
    if settings.optimiser == "sgd":
        return torch.optim.SGD(parameters, rate, momentum, foreach=True)
    if settings.optimiser == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, alpha=0.95, momentum=momentum, foreach=True)
    return torch.optim.Adam(parameters, rate, (momentum, 0.999), fused=True)
