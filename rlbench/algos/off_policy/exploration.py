"""The three ways in which off-policy agents explore, and what is stored of their steps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import erf

from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.algos.off_policy.experience import Entries
from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.statistics import Summary
from rlbench.envs import spaces
from rlbench.envs.batch import EnvFactory
from rlbench.kernels.jit import kernel
from rlbench.policies.distributions import squashed_number
from rlbench.policies.fused import Noise
from rlbench.policies.policy import Decision, Memory, Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping

# Random actions that drift any faster rock a robot onto its back, where it then learns to move.
SLOW_THETA = 0.03


class BoundedExplorer(Explorer):
    """Draws actions in [-1, 1], and a share of them uniformly."""

    def __init__(
        self,
        policy: PolicyData,
        rng: np.random.Generator,
        random_share: float,
        drift: float = 0.0,
        theta: float = SLOW_THETA,
    ) -> None:
        super().__init__(policy, rng, drift, theta)
        self.random_share = random_share

    def randomised(self, noise: Noise, normals: np.ndarray) -> Noise:
        """Return noise that also replaces that share of the actions with uniform ones.

        These are made from the noise's own `normals`, and so drift as they do.
        """
        if not self.random_share:
            return noise
        lanes, steps, _ = normals.shape
        draws = self.rng.random((steps, lanes, 1), np.float32).swapaxes(0, 1)
        uniform = erf(normals / math.sqrt(2)).astype(np.float32)
        kept = np.broadcast_to(draws >= self.random_share, uniform.shape)
        after = np.where(kept, 0 if noise.after is None else noise.after, uniform)
        return noise._replace(kept=kept, after=after)


class AddedNoise(BoundedExplorer):
    """The actor's action, plus noise of deviation `sigma`."""

    def __init__(
        self,
        policy: PolicyData,
        rng: np.random.Generator,
        sigma: float,
        theta: float,
        random_share: float,
        drift: float = 1.0,
    ) -> None:
        super().__init__(policy, rng, random_share, drift, theta)
        self.sigma = sigma

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise:
        normals = self.normals(lanes, steps)
        return self.randomised(Noise(after=self.sigma * normals), normals)

    def decide(self, outputs: np.ndarray, noise: Noise, allowed: np.ndarray | None) -> Decision:
        chosen = np.tanh(outputs[:, : self.size])
        if noise.kept is not None:
            chosen *= noise.kept
        drawn = (chosen + noise.after).clip(-1, 1).astype(np.float32)
        return Decision(self.to_actions(drawn, squash=False), {"drawn": drawn})


@kernel
def squashed_draw(outputs: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what `SquashedGaussian.draw_tensors` does, on arrays."""
    rows, size = noise.shape
    actions = np.empty((rows, size), np.float32)
    log_probs = np.zeros(rows, np.float32)
    for row in range(rows):
        for i in range(size):
            drawn = squashed_number(outputs[row, i], outputs[row, size + i], noise[row, i])
            actions[row, i], log_prob, _ = drawn
            log_probs[row] += log_prob
    return actions, log_probs


class SampledActions(BoundedExplorer):
    """SAC's own draws. Their log-probabilities are kept, for the entropy in n-step targets."""

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise:
        normals = self.normals(lanes, steps)
        return self.randomised(Noise(scaled=normals), normals)

    def decide(self, outputs: np.ndarray, noise: Noise, allowed: np.ndarray | None) -> Decision:
        drawn, log_probs = squashed_draw(outputs, noise.scaled)
        if noise.kept is not None:
            replaced = noise.kept[:, 0] == 0
            drawn[replaced] = noise.after[replaced]
            log_probs[replaced] = -self.size * math.log(2)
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
        self.repeat = float(repeat)

    def start(self, members: np.ndarray) -> None:
        super().start(members)
        # For each lane: a random value of each action, and a number to hold against epsilon.
        self.draws = self.rng.random((len(members), self.size + 1))

    def memory(self) -> Memory:
        return super().memory() | {"draws": self.draws.copy()}

    def remember(self, memory: Memory) -> None:
        super().remember(memory)
        self.draws[:] = memory["draws"]

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise:
        fresh = self.rng.random((steps, len(lanes), self.size + 2))
        kept, after = _explore(lanes, self.draws, fresh, self.epsilon, self.repeat)
        return Noise(kept=kept, after=after)

    def decide(self, outputs: np.ndarray, noise: Noise, allowed: np.ndarray | None) -> Decision:
        values = np.where(noise.kept, outputs[:, : self.size], noise.after)
        if allowed is not None:
            values = np.where(allowed, values, -np.inf)
        return Decision(self.to_actions(values), {"drawn": values.argmax(axis=1)})


@kernel
def _explore(
    lanes: np.ndarray, draws: np.ndarray, fresh: np.ndarray, epsilon: float, repeat: float
) -> tuple[np.ndarray, np.ndarray]:
    """Renew the lanes' draws from `fresh`. Return whose values are kept, and the random ones."""
    size = draws.shape[1] - 1
    kept = np.ones((len(lanes), len(fresh), size), np.float32)
    values = np.zeros((len(lanes), len(fresh), size), np.float32)
    for row, lane in enumerate(lanes):
        for step in range(len(fresh)):
            if fresh[step, row, size + 1] * repeat < 1:
                for i in range(size + 1):
                    draws[lane, i] = fresh[step, row, i]
            if draws[lane, size] < epsilon:
                for i in range(size):
                    kept[row, step, i] = 0
                    values[row, step, i] = draws[lane, i]
    return kept, values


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
        layout = spaces.derived(InputLayout, self.policy.spec["observation_space"])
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
