"""How a deterministic actor explores, and what is stored of its steps. It needs no torch."""

from typing import NamedTuple

import numpy as np

from rlbench.algos.off_policy.experience import Entries
from rlbench.algos.off_policy.statistics import Summary
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory
from rlbench.policies.normaliser import Moments, Normaliser
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.noise import OrnsteinUhlenbeck
from rlbench.rollout.shaping import Shaping


class Noise(NamedTuple):
    """What is added to an actor's actions."""

    sigma: float  # the standard deviation, for actions in [-1, 1]
    theta: float  # Ornstein-Uhlenbeck's pull towards zero per step; 1 makes the noise white
    random_share: float  # of steps with a uniformly random action


class Explorer(Policy):
    """An actor with noise. Its extras are the `unit_actions`, which lie in [-1, 1]."""

    def __init__(self, policy: PolicyData, noise: Noise, rng: np.random.Generator) -> None:
        self.policy, self.noise, self.rng = policy.build(), noise, rng
        self.size = self.policy.to_actions.size

    def start(self, members: np.ndarray) -> None:
        self.policy.start(members)
        self.drift = OrnsteinUhlenbeck(self.noise.theta, (len(members), self.size), self.rng)

    def restart(self, lanes: np.ndarray) -> None:
        self.policy.restart(lanes)
        self.drift.restart(lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        chosen = np.tanh(self.policy.outputs(observations, lanes)[:, : self.size])
        actions = (chosen + self.noise.sigma * self.drift(lanes)).clip(-1, 1).astype(np.float32)
        if self.noise.random_share:
            rows = self.rng.random(len(lanes)) < self.noise.random_share
            actions[rows] = self.rng.uniform(-1, 1, (rows.sum(), self.size))
        return Decision(self.policy.to_actions(actions, squash=False), {"unit_actions": actions})


class NoisyActor(NamedTuple):
    """Plays with an `Explorer`, and stores one entry per step: see `replay.transitions`."""

    env: EnvFactory
    shaping: Shaping
    policy: PolicyData
    noise: Noise
    gamma: float

    def explorer(self, rng: np.random.Generator) -> Policy:
        return Explorer(self.policy, self.noise, rng)

    def digest(self, trajectory: Trajectory) -> tuple[Entries, Summary]:
        space = spaces.from_json(self.policy.spec["observation_space"])
        entries = {
            "inputs": spaces.flatten(space, trajectory.observations),
            "actions": trajectory.extras["unit_actions"],
            "rewards": self.shaping.shape(trajectory.rewards).astype(np.float32),
            "next_inputs": spaces.flatten(space, trajectory.next_observations),
            "terminated": trajectory.terminated,
            "success": trajectory.success,
            "steps_left": trajectory.steps_left,
        }
        arrays, measure = self.policy.arrays, Moments.of
        if "input_mean" in arrays:
            measure = Normaliser(arrays["input_mean"], arrays["input_scale"], 1).moments_of
        return entries, Summary.of(entries, measure(entries["inputs"]), self.gamma)
