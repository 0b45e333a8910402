"""The three ways in which off-policy agents explore, and what is stored of their steps."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.algos.off_policy.experience import Entries
from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.statistics import Summary
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.noise import OrnsteinUhlenbeck
from rlbench.rollout.shaping import Shaping

# SAC's log standard deviation is an output plus the first of these, kept within the other two.
LOG_STD_START, LOG_STD_MIN, LOG_STD_MAX = -1.0, -10.0, 2.0


class BoundedExplorer(Explorer):
    """Draws actions in [-1, 1], and a share of them uniformly."""

    def __init__(self, policy: PolicyData, rng: np.random.Generator, random_share: float) -> None:
        super().__init__(policy, rng)
        self.random_share = random_share

    def decide(self, drawn: np.ndarray) -> Decision:
        if self.random_share:
            rows = self.rng.random(len(drawn)) < self.random_share
            drawn[rows] = self.rng.uniform(-1, 1, (rows.sum(), self.size))
        return Decision(self.to_actions(drawn, squash=False), {"drawn": drawn})


class AddedNoise(BoundedExplorer):
    """The actor's action, plus noise of deviation `sigma`. A `theta` of 1 makes that white."""

    def __init__(
        self, policy: PolicyData, rng: np.random.Generator, sigma: float, theta: float, share: float
    ) -> None:
        super().__init__(policy, rng, share)
        self.sigma, self.theta = sigma, theta

    def start(self, members: np.ndarray) -> None:
        super().start(members)
        self.drift = OrnsteinUhlenbeck(self.theta, (len(members), self.size), self.rng)

    def restart(self, lanes: np.ndarray) -> None:
        super().restart(lanes)
        self.drift.restart(lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        chosen = np.tanh(self.outputs(observations, lanes)[:, : self.size])
        return self.decide((chosen + self.sigma * self.drift(lanes)).clip(-1, 1).astype(np.float32))


class SquashedGaussian(BoundedExplorer):
    """The tanh of a Gaussian, whose means and log deviations are the network's outputs."""

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        outputs, size = self.outputs(observations, lanes), self.size
        noise = self.rng.standard_normal((len(lanes), size), np.float32)
        deviation = np.exp(log_std_of(outputs[:, size : 2 * size]))
        return self.decide(np.tanh(outputs[:, :size] + deviation * noise))


def log_std_of(outputs: Any) -> Any:
    """For an array or a tensor."""
    return (outputs + LOG_STD_START).clip(LOG_STD_MIN, LOG_STD_MAX)


class EpsilonGreedy(Explorer):
    """The best allowed action, or with probability `epsilon` any allowed one.

    A lane keeps its draws for `repeat` steps on average (after Dabney et al. 2021).
    """

    def __init__(
        self, policy: PolicyData, rng: np.random.Generator, epsilon: float, repeat: float
    ) -> None:
        super().__init__(policy, rng)
        self.epsilon, self.repeat = epsilon, repeat

    def start(self, members: np.ndarray) -> None:
        super().start(members)
        # For each lane: a random value of each action, and a number to hold against epsilon.
        self.draws = self.rng.random((len(members), self.size + 1))

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        renewed = lanes[self.rng.random(len(lanes)) * self.repeat < 1]
        self.draws[renewed] = self.rng.random((len(renewed), self.size + 1))
        values, draws = self.outputs(observations, lanes), self.draws[lanes]
        values = np.where(draws[:, -1:] < self.epsilon, draws[:, :-1], values[:, : self.size])
        values = self.masked(values, lanes)
        return Decision(self.to_actions(values), {"drawn": values.argmax(axis=1)})


class StepActor(NamedTuple):
    """Plays with an `Explorer`, and stores one entry per step: see `replay.transitions`."""

    env: EnvFactory
    shaping: Shaping
    policy: PolicyData
    kind: Any  # the explorer's class,
    noise: tuple[float, ...]  # and its further arguments
    gamma: float

    def explorer(self, rng: np.random.Generator) -> Policy:
        explorer: Policy = self.kind(self.policy, rng, *self.noise)
        return explorer

    def digest(self, trajectory: Trajectory) -> tuple[Entries, Summary]:
        space = spaces.from_json(self.policy.spec["observation_space"])
        layout = InputLayout(space)
        seen, later = map(layout.split, (trajectory.observations, trajectory.next_observations))
        entries = {
            "inputs": seen.numbers,
            "actions": trajectory.extras["drawn"],
            "rewards": self.shaping.shape(trajectory.rewards).astype(np.float32),
            "next_inputs": later.numbers,
            "terminated": trajectory.terminated,
            "success": trajectory.success,
            "steps_left": trajectory.steps_left,
        }
        if "next_allowed" in trajectory.extras:
            entries["next_allowed"] = trajectory.extras["next_allowed"]
        if layout.frame_sizes:
            known: dict[bytes, bytes] = {}
            for name, kept in zip(frames.NAMES, (seen, later), strict=True):
                entries[name] = frames.cut(kept.pixels, layout.frame_sizes, known)
        moments = layout.moments(seen.numbers, self.policy.arrays)
        return frames.packed(entries), Summary.of(entries, moments, self.gamma)
