"""All of a learner on bounded continuous actions but its losses, which a paper's file adds."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor

from rlbench import machine, seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.off_policy.critics import Head, Scalar
from rlbench.algos.off_policy.experience import Entries, Experience
from rlbench.algos.off_policy.exploration import Noise, NoisyActor
from rlbench.algos.off_policy.learner import Order, SharedLearner
from rlbench.algos.off_policy.networks import ActorCritic, initial_vector
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.off_policy.replay.goals import make_hindsight
from rlbench.algos.off_policy.replay.transitions import Transitions, transitions
from rlbench.algos.off_policy.settings import ContinuousSettings
from rlbench.algos.off_policy.statistics import Statistics, Summary
from rlbench.algos.start import network_start
from rlbench.envs.factory import env_factory
from rlbench.policies.normaliser import normalise
from rlbench.policies.policy import PolicyData
from rlbench.rollout.shaping import Shaping

Batch = Transitions[Tensor]


class ContinuousLearner(SharedLearner):
    """An actor and critics that explore with noise, and learn from n-step transitions."""

    settings: Any
    statistics: Statistics
    head: Head = Scalar(None, None)  # what the critics' outputs mean
    last: tuple[Tensor, Tensor]  # the first critic's outputs in the last update, and their target

    @abstractmethod
    def critic_outputs(self) -> list[int]:
        """How many each critic has."""

    @abstractmethod
    def learn(self, batch: Batch, weights: Tensor | None, rng: np.random.Generator) -> None:
        """Update `networks` once, and set `last`. `weights` are PER's importance weights."""

    @classmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        machine.require_memory(
            80 * setup.architecture.size() + 400e6 * settings.schedule.hogwild_workers,
            "model.hidden, algo.actors: this learner",
            "Use smaller layers or fewer actors.",
        )
        network_start(setup)
        if settings.her:
            hindsight = make_hindsight(setup.env, setup.info, settings.her_share)
            goals = np.zeros((5, hindsight.desired.stop - hindsight.desired.start), np.float32)
            hindsight.reward(goals, goals)

    @classmethod
    def entry_bytes(cls, setup: Setup, settings: ContinuousSettings) -> int:
        return 8 * flatdim(setup.info.observation_space) + 4 * flatdim(setup.info.action_space) + 10

    def __init__(self, setup: Setup, settings: ContinuousSettings) -> None:
        self.setup, self.settings = setup, settings
        self.base, saved_actor = network_start(setup)
        network = self.base.spec["network"]
        inputs, actions = network["inputs"], network["outputs"]
        hidden = network["hidden"] if settings.critic_hidden is None else settings.critic_hidden
        critics = [[inputs + actions, *hidden, outputs] for outputs in self.critic_outputs()]
        widths = [[inputs, *network["hidden"], actions], *critics]
        vector = initial_vector(widths, seeding.generator(setup.seed, "weights"))
        if setup.model.init_from:
            vector[: len(saved_actor)] = saved_actor
        self.networks = ActorCritic(widths, network["activation"], self.tensor(vector))
        self.statistics = Statistics(inputs, settings.warmup_steps)
        self.hindsight = (
            make_hindsight(setup.env, setup.info, settings.her_share) if settings.her else None
        )

    def policy(self) -> PolicyData:
        parameters = self.networks.actor_adam.weights.cpu().numpy()[None].copy()
        return self.base.holding(parameters=parameters, **self._input_scaling())

    def order(self, number: int) -> Order:
        settings = self.settings
        theta = settings.noise_theta if settings.noise == "ou" else 1.0
        noise = (settings.sigma, theta, settings.random_share if self.warm else 1.0)
        return {"policy": self.policy().arrays, "noise": noise}

    def actor(self, order: Order) -> NoisyActor:
        env, policy = self.setup.env, self.base.holding(**order["policy"])
        shaping, noise = Shaping.of(env.shaping, self.setup.info.max_steps), Noise(*order["noise"])
        return NoisyActor(env_factory(env), shaping, policy, noise, self.settings.gamma)

    def observe(self, experience: Experience) -> None:
        if self.hindsight and experience.entries:
            self.hindsight.check(experience.entries)
        if experience.summary:
            self.statistics.add(Summary(*experience.summary))

    def select(self, entries: Entries, rng: np.random.Generator) -> Entries:
        if self.hindsight and self.settings.her_keep_idle < 1:
            return self.hindsight.thinned(entries, self.settings.her_keep_idle, rng)
        return entries

    @property
    def warm(self) -> bool:
        return self.statistics.warm

    def prepare(self) -> None:
        self._scaling = self._input_scaling()

    def update(
        self, replay: Replay, rows: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        n_step, gamma = self.settings.n_step, self.settings.gamma
        inputs, *rest, next_inputs = transitions(replay, rows, n_step, gamma, self.hindsight, rng)
        if self._scaling:
            mean, scale = self._scaling["input_mean"], self._scaling["input_scale"]
            inputs, next_inputs = (
                normalise(inputs, mean, scale),
                normalise(next_inputs, mean, scale),
            )
        batch: Batch = Transitions(*map(self.tensor, (inputs, *rest, next_inputs)))
        self.learn(batch, None if weights is None else self.tensor(weights), rng)
        return None if weights is None else self.head.error(*self.last).cpu().numpy()

    def metrics(self) -> dict[str, float]:
        error = self.head.error(*self.last).mean().item()
        learning.check_finite(error, "algo.learning_rate")
        figures = {"critic_error": error, "value_mean": self.head.value(self.last[0]).mean().item()}
        return figures | self.head.metrics() | {"updates": self.updates}

    def tensor(self, array: np.ndarray) -> Tensor:
        """On the learner's device. On the CPU it shares the array's memory."""
        tensor = torch.from_numpy(array)
        return tensor if self.setup.device == "cpu" else tensor.to(self.setup.device)

    def shared_vector(self) -> np.ndarray:
        return self.networks.vector.cpu().numpy()

    def work_in(self, vector: np.ndarray) -> None:
        before = self.networks
        self.networks = ActorCritic(before.widths, before.activation, torch.from_numpy(vector))
        self.networks.target_weights.copy_(before.target_weights)
        self.networks.actor_adam.shared = self.networks.critic_adam.shared = True

    def state(self) -> dict[str, Any]:
        return {
            "vector": self.shared_vector().copy(),
            "targets": self.networks.target_weights.cpu().numpy().copy(),
            "statistics": self.statistics.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.vector.copy_(torch.from_numpy(state["vector"]))
        if state["targets"] is not None:
            self.networks.target_weights.copy_(torch.from_numpy(state["targets"]))
        self.statistics.restore(state["statistics"])

    def _input_scaling(self) -> dict[str, np.ndarray]:
        if self.setup.model.init_from:  # saved weights keep the statistics that they came with
            return self.base.arrays
        return self.statistics.moments.arrays() if self.settings.normalise else {}


def smoothed(actions: Tensor, sigma: float, limit: float, rng: np.random.Generator) -> Tensor:
    """Target policy smoothing (Fujimoto et al. 2018, eq. 14): add clipped Gaussian noise."""
    if not sigma:
        return actions
    noise = sigma * rng.standard_normal(actions.shape, dtype=np.float32)
    return (actions + torch.from_numpy(noise.clip(-limit, limit)).to(actions.device)).clamp_(-1, 1)


def weighted_mean(losses: Tensor, weights: Tensor | None) -> Tensor:
    return (losses if weights is None else losses * weights).mean()
