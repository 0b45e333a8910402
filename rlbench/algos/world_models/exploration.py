"""Frames to learn from, played with smooth random actions or a controller plus such noise."""

from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvFactory, View
from rlbench.policies.actions import ActionMap
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.policies.world_model.frames import reduce_frames
from rlbench.policies.world_model.policy import view_of
from rlbench.policies.world_model.repeat import Repeater
from rlbench.rollout.collect import collect
from rlbench.rollout.noise import OrnsteinUhlenbeck
from rlbench.rollout.shaping import Shaping

REWARD_WEIGHTS = 0.9 ** np.arange(30)  # of the rewards from a frame's step on


class Noise(NamedTuple):
    """What is added to the outputs while collecting."""

    strength: float
    smoothing: float  # its correlation from one step to the next


class Explorer(Policy):
    """Adds Ornstein-Uhlenbeck noise to a controller's outputs, or to zeros if there is none.

    Each lane draws its own strength for each output, from calm to wild. The extras are the reduced
    `frames`, and the controller's `outputs` without the noise.
    """

    view: View

    def __init__(self, policy: PolicyData, noise: Noise, rng: np.random.Generator) -> None:
        self.view = view_of(policy.spec)
        self.action_space = spaces.from_json(policy.spec["action_space"])
        self.to_actions = ActionMap(self.action_space, policy.spec["one_sided_actions"])
        self.controller = policy.build() if policy.arrays else None
        self.strength = noise.strength
        self.smoothing = noise.smoothing
        self.rng = rng

    def start(self, members: np.ndarray) -> None:
        shape = (len(members), self.to_actions.size)
        self.scale = self.strength * self.rng.uniform(size=shape) ** 2
        self.noise = OrnsteinUhlenbeck(1 - self.smoothing**self.view.every, shape, self.rng)
        self.repeater = Repeater(self.view.every, len(members))
        self.noisy_outputs = np.zeros(shape, np.float32)  # of each lane's last decision
        if self.controller:
            self.controller.start(members)

    def restart(self, lanes: np.ndarray) -> None:
        self.noise.restart(lanes)
        self.repeater.restart(lanes)
        if self.controller:
            self.controller.restart(lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        actions, extras = self.repeater(self._decide, observations, lanes)
        if self.allowed is not None:  # A choice that is being repeated may have become forbidden.
            actions = self._actions(lanes)
        return Decision(actions, extras)

    def _actions(self, lanes: np.ndarray) -> Batch:
        return self.to_actions(self.masked(self.noisy_outputs[lanes], lanes))

    def _decide(self, observations: Batch, lanes: np.ndarray) -> tuple[Batch, dict[str, Any]]:
        frames = reduce_frames(observations, self.view)
        outputs = np.zeros((len(lanes), self.to_actions.size), dtype=np.float32)
        if self.controller:
            outputs[:] = self.controller.outputs(frames, lanes)[:, : self.to_actions.size]
        noise = (self.scale[lanes] * self.noise(lanes)).astype(np.float32)
        self.noisy_outputs[lanes] = outputs + noise
        actions = self._actions(lanes)
        if self.controller:
            self.controller.recur(actions, lanes)
        return actions, {"frames": frames, "outputs": outputs}


def explore(
    env: EnvFactory, policy: PolicyData, noise: Noise, shaping: Shaping, seeds: np.ndarray
) -> dict[str, np.ndarray]:
    """Return a row for each decision, episode after episode, and their `lengths` in steps."""
    explorer = Explorer(policy, noise, seeding.generator(int(seeds[0]), "explore"))
    trajectory, episodes = collect(env, explorer, seeds, shaping)
    lengths = episodes.lengths
    decided = (lengths.repeat(lengths) - trajectory.steps_left) % explorer.view.every == 0
    rewards = np.split(np.nan_to_num(trajectory.rewards), np.cumsum(lengths)[:-1])
    decisions = trajectory.take(decided)
    firsts = np.flatnonzero(decided)
    # An episode that was cut for stalling earns no more either. Only the clock's ends are left out.
    early = lengths < min(shaping.horizon or np.inf, shaping.max_steps)
    ended = trajectory.terminated | (early.repeat(lengths) & (trajectory.steps_left == 1))
    return decisions.extras | {
        "actions": spaces.flatten(explorer.action_space, decisions.actions),
        "coming_rewards": np.concatenate([coming_rewards(r) for r in rewards])[decided],
        "rewards": np.add.reduceat(shaping.shape(np.concatenate(rewards)), firsts).astype("f4"),
        "ended": np.logical_or.reduceat(ended, firsts),
        "lengths": lengths,
    }


def coming_rewards(rewards: np.ndarray) -> np.ndarray:
    """Return for each step of an episode a weighted mean of the rewards that are about to come."""
    total, weight = (
        np.convolve(values[::-1], REWARD_WEIGHTS)[: len(rewards)][::-1]
        for values in (rewards, np.ones(len(rewards)))
    )
    return (total / weight).astype(np.float32)
