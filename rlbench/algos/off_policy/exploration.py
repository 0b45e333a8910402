"""The three ways in which off-policy agents explore, and what is stored of their steps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.algos.off_policy.experience import Entries
from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.statistics import Summary
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory
from rlbench.policies.distributions import LOG_ROOT_TAU, SquashedGaussian
from rlbench.policies.policy import Decision, Memory, Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.noise import OrnsteinUhlenbeck
from rlbench.rollout.shaping import Shaping


class BoundedExplorer(Explorer):
    """Draws actions in [-1, 1], and a share of them uniformly."""

    def __init__(self, policy: PolicyData, rng: np.random.Generator, random_share: float) -> None:
        super().__init__(policy, rng)
        self.random_share = random_share

    def randomise(self, drawn: np.ndarray) -> np.ndarray | slice:
        """Replace that share of the rows with uniform actions, and return which they are."""
        if not self.random_share:
            return slice(0)
        rows = self.rng.random(len(drawn)) < self.random_share
        drawn[rows] = self.rng.uniform(-1, 1, (rows.sum(), self.size))
        return rows


class AddedNoise(BoundedExplorer):
    """The actor's action, plus noise of deviation `sigma`. A `theta` of 1 makes that white."""

    def __init__(
        self, policy: PolicyData, rng: np.random.Generator, sigma: float, theta: float, share: float
    ) -> None:
        super().__init__(policy, rng, share)
        self.sigma = sigma
        self.theta = theta

    def start(self, members: np.ndarray) -> None:
        super().start(members)
        self.drift = OrnsteinUhlenbeck(self.theta, (len(members), self.size), self.rng)

    def restart(self, lanes: np.ndarray) -> None:
        super().restart(lanes)
        self.drift.restart(lanes)

    def memory(self) -> Memory:
        return super().memory() | {"drift": self.drift.values.copy()}

    def remember(self, memory: Memory) -> None:
        super().remember(memory)
        self.drift.values[:] = memory["drift"]

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        chosen = np.tanh(self.outputs(observations, lanes)[:, : self.size])
        drawn = (chosen + self.sigma * self.drift(lanes)).clip(-1, 1).astype(np.float32)
        self.randomise(drawn)
        return Decision(self.to_actions(drawn, squash=False), {"drawn": drawn})


class SquashedDraw(NamedTuple):
    """Actions from the tanh of a Gaussian."""

    actions: np.ndarray
    log_probs: np.ndarray
    log_std: np.ndarray  # of the Gaussian


def squashed_draw(outputs: np.ndarray, noise: np.ndarray) -> SquashedDraw:
    """Return what `SquashedGaussian.draw_tensors` does, on arrays."""
    size = noise.shape[1]
    log_std = SquashedGaussian(size).log_std(outputs)
    u = outputs[:, :size] + np.exp(log_std) * noise
    distance = np.abs(u)  # 1 - tanh² u = 4 / (e^u + e^-u)²
    terms = 2 * (distance + np.log1p(np.exp(-2 * distance))) - noise * noise / 2 - log_std
    return SquashedDraw(np.tanh(u), terms.sum(1) - size * (LOG_ROOT_TAU + math.log(4)), log_std)


class SampledActions(BoundedExplorer):
    """SAC's own draws. Their log-probabilities are kept, for the entropy in n-step targets."""

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        noise = self.rng.standard_normal((len(lanes), self.size), np.float32)
        drawn, log_probs, _ = squashed_draw(self.outputs(observations, lanes), noise)
        log_probs[self.randomise(drawn)] = -self.size * math.log(2)
        extras = {"drawn": drawn, "log_probs": log_probs}
        return Decision(self.to_actions(drawn, squash=False), extras)


class EpsilonGreedy(Explorer):
    """The best allowed action, or with probability `epsilon` any allowed one.

    A lane keeps its draws for `repeat` steps on average (after Dabney et al. 2021).
    """

    def __init__(
        self, policy: PolicyData, rng: np.random.Generator, epsilon: float, repeat: float
    ) -> None:
        super().__init__(policy, rng)
        self.epsilon = epsilon
        self.repeat = repeat

    def start(self, members: np.ndarray) -> None:
        super().start(members)
        # For each lane: a random value of each action, and a number to hold against epsilon.
        self.draws = self.rng.random((len(members), self.size + 1))

    def memory(self) -> Memory:
        return super().memory() | {"draws": self.draws.copy()}

    def remember(self, memory: Memory) -> None:
        super().remember(memory)
        self.draws[:] = memory["draws"]

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        renewed = lanes[self.rng.random(len(lanes)) * self.repeat < 1]
        self.draws[renewed] = self.rng.random((len(renewed), self.size + 1))
        draws = self.draws[lanes]
        values = self.outputs(observations, lanes)[:, : self.size]
        values = self.masked(np.where(draws[:, -1:] < self.epsilon, draws[:, :-1], values), lanes)
        return Decision(self.to_actions(values), {"drawn": values.argmax(axis=1)})


class StepActor(NamedTuple):
    """Plays with an `Explorer`, and stores one entry per step: see `replay.transitions`."""

    env: EnvFactory
    shaping: Shaping
    policy: PolicyData
    explorer_class: Callable[..., Explorer]
    explorer_arguments: tuple[float, ...]

    def explorer(self, rng: np.random.Generator) -> Policy:
        return self.explorer_class(self.policy, rng, *self.explorer_arguments)

    def digest(self, trajectory: Trajectory) -> tuple[Entries, Summary]:
        """Return the entries for the replay, and what the statistics need of them."""
        layout = InputLayout(spaces.from_json(self.policy.spec["observation_space"]))
        seen = layout.split(trajectory.observations)
        next_seen = layout.split(trajectory.next_observations)
        summary = Summary(
            inputs=layout.observe(seen, self.policy.arrays),
            rewards=self.shaping.shape(trajectory.rewards.astype(np.float64)),
            terminated=trajectory.terminated,
            ended=trajectory.ended,
            lane=trajectory.lane,
            age=trajectory.age,
        )
        entries = {
            "inputs": seen.numbers,
            "actions": trajectory.extras["drawn"],
            "rewards": summary.rewards,
            "next_inputs": next_seen.numbers,
            "terminated": trajectory.terminated,
            "success": trajectory.success,
            "steps_left": trajectory.steps_left,
            "lane": trajectory.lane,
            "age": trajectory.age,
            "ended": trajectory.ended,
        }
        for name in ("next_allowed", "log_probs"):
            if name in trajectory.extras:
                entries[name] = trajectory.extras[name]
        if layout.frame_sizes:
            known: dict[bytes, bytes] = {}
            for name, kept in zip(frames.NAMES, (seen, next_seen), strict=True):
                entries[name] = frames.cut(kept.pixels, layout.frame_sizes, known)
        return frames.packed(entries), summary
