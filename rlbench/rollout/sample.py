"""Episodes of a network whose outputs are read as a distribution, for the user's own learner."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.collect import Trajectory, collect, valid_steps
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.shaping import Shaping


class Sampler(Policy):
    """Adds noise to a network's outputs, and then acts on them as the network's policy does.

    The largest output after Gumbel noise is a draw from their softmax, and the sign of one after
    logistic noise is a draw from its sigmoid. The extras are the `draws` and what was `allowed`.
    """

    def __init__(self, policy: PolicyData, noise: np.ndarray, rng: np.random.Generator) -> None:
        self.policy, self.noise = policy.build(), noise
        self.space, self.size = self.policy.to_actions.space, self.policy.to_actions.size
        kinds: dict[type, Any] = {Box: rng.normal, MultiBinary: rng.logistic}
        self.draw = kinds.get(type(self.space), rng.gumbel)

    def start(self, members: np.ndarray) -> None:
        self.policy.start(members)

    def restart(self, lanes: np.ndarray) -> None:
        self.policy.restart(lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        outputs = self.policy.outputs(observations, lanes)[:, : self.size]
        outputs = (outputs + self.noise * self.draw(size=outputs.shape)).astype(np.float32)
        actions = self.policy.to_actions(self.masked(outputs, lanes))
        if spaces.choices(self.space):
            draws = (actions - self.space.start).astype(np.int64)
        else:
            draws = outputs if isinstance(self.space, Box) else (outputs > 0).astype(np.float32)
        allowed = np.ones(outputs.shape, bool) if self.allowed is None else self.allowed[lanes]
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
