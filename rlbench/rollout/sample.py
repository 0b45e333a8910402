"""Episodes of a network whose outputs are read as a distribution, for the user's own learner."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.collect import collect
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


def sample(
    shared: tuple[EnvFactory, PolicyData],
    seeds: np.ndarray,
    shaping: Shaping,
    noise: np.ndarray,
    noise_seed: int,
) -> tuple[list[dict[str, Any]], Episodes]:
    """A task. Each valid episode's arrays, with one more observation than it has steps."""
    env, policy = shared
    sampler = Sampler(policy, noise, np.random.default_rng(noise_seed))
    trajectory, played = collect(env, sampler, seeds, shaping)
    episodes, ends = [], played.lengths.cumsum()
    for end, length, total in zip(ends, played.lengths, played.returns, strict=True):
        if np.isfinite(total):
            steps = trajectory.take(slice(end - length, end))
            last = spaces.take(steps.next_observations, slice(-1, None))
            episodes.append(
                {
                    "observations": spaces.concatenate([steps.observations, last]),
                    "actions": steps.extras["draws"],
                    "allowed": steps.extras["allowed"],
                    "rewards": shaping.shape(steps.rewards).astype(np.float32),
                    "terminated": steps.terminated,
                }
            )
    return episodes, played
