"""Episodes of a network whose outputs are read as a distribution, for the user's own learner."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from rlbench.envs import spaces
from rlbench.envs.batch import EnvFactory
from rlbench.policies.distributions import distribution_of, masked
from rlbench.policies.fused import Noise
from rlbench.policies.network import DrawingPolicy
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.collect import Trajectory, collect, valid_steps
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.shaping import Shaping


class Sampler(DrawingPolicy):
    """Draws actions from a network's outputs, with noise of a given strength.

    The strength is a Gaussian's deviation, and for choices and bits their temperature. The extras
    are the `draws`, and what was `allowed`.
    """

    def __init__(self, policy: PolicyData, strength: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(policy, rng)
        self.strength = strength
        self.distribution = distribution_of(self.to_actions.space, np.zeros(self.size))

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise:
        normals = self.normals(lanes, steps)
        noise = self.strength * self.distribution.noisy(np.zeros_like(normals), normals)
        return Noise(before=noise.astype(np.float32))

    def decide(self, outputs: np.ndarray, noise: Noise, allowed: np.ndarray | None) -> Decision:
        space = self.to_actions.space
        outputs = (outputs[:, : self.size] + noise.before).astype(np.float32)
        actions = self.to_actions(masked(outputs, allowed))
        if isinstance(space, Discrete | MultiDiscrete):
            draws = (actions - space.start).astype(np.int64)
        else:
            draws = self.distribution.settle(outputs)
        allowed = np.ones(outputs.shape, bool) if allowed is None else allowed
        return Decision(actions, {"draws": draws, "allowed": allowed})


class Sampling(NamedTuple):
    """Plays with a `Sampler`, and brings back each piece of an episode by itself."""

    policy: PolicyData
    noise: np.ndarray
    shaping: Shaping

    def explorer(self, rng: np.random.Generator) -> Policy:
        return Sampler(self.policy, self.noise, rng)

    def digest(self, trajectory: Trajectory) -> list[dict[str, Any]]:
        """Return each piece's arrays, with one more observation than it has steps."""
        return [self._arrays(piece) for piece in trajectory.pieces()]

    def _arrays(self, piece: Trajectory) -> dict[str, Any]:
        last = spaces.take(piece.next_observations, slice(-1, None))
        return {
            "observations": spaces.concatenate([piece.observations, last]),
            "actions": piece.extras["draws"],
            "allowed": piece.extras["allowed"],
            "rewards": self.shaping.shape(piece.rewards).astype(np.float32),
            "terminated": piece.terminated,
        }


def sample(
    shared: tuple[EnvFactory, Sampling], seeds: np.ndarray, noise_seed: int
) -> tuple[list[dict[str, Any]], Episodes]:
    """A task: play one whole episode for each seed, and return the valid ones."""
    env, sampling = shared
    sampler = sampling.explorer(np.random.default_rng(noise_seed))
    trajectory, episodes = collect(env, sampler, seeds, sampling.shaping)
    return sampling.digest(valid_steps(trajectory, episodes)), episodes
