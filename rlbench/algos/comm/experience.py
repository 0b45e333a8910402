"""Episodes of a team, cut into sequences for the replay.

A sequence of L steps holds L + 1 of each part of a team's batch, and L each of `actions`,
`symbols`, `rewards` and `valid`, which is false for padding. Where an episode can be longer than
that, a sequence also holds the recurrent state in which the actor began it, as `first_<part>`
(the stored states of Kapturowski et al. 2019).
"""

from typing import NamedTuple

import numpy as np

from rlbench.algos.off_policy.experience import Entries
from rlbench.envs.batch import EnvFactory
from rlbench.policies.policy import Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping


class TeamActor(NamedTuple):
    """Plays epsilon-greedily over a noisy channel, and stores sequences."""

    env: EnvFactory
    shaping: Shaping
    policy: PolicyData
    epsilon: float
    length: int  # steps per sequence
    stores_states: bool
    own_share: float  # of an agent's reward; the rest is the others' mean

    def explorer(self, rng: np.random.Generator) -> Policy:
        policy = self.policy.build()
        policy.explore(self.epsilon, rng, self.stores_states)
        explorer: Policy = policy
        return explorer

    def digest(self, trajectory: Trajectory) -> tuple[Entries, None]:
        seen, lengths = trajectory.observations, trajectory.lengths()
        first = np.flatnonzero((lengths.repeat(lengths) - trajectory.steps_left) % self.length == 0)
        left, offsets = trajectory.steps_left[first, None], np.arange(self.length)
        rows = first[:, None] + np.minimum(offsets, left - 1)
        rewards = mix_rewards(trajectory.rewards, seen["acting"], self.own_share)
        entries = {
            name: np.concatenate([seen[name][first, None], later[rows]], axis=1)
            for name, later in trajectory.next_observations.items()
        }
        entries |= {
            "actions": trajectory.actions[rows],
            "symbols": trajectory.extras["symbols"][rows],
            "rewards": self.shaping.shape(rewards)[rows].astype(np.float32),
            "valid": offsets < left,
        }
        states = trajectory.extras.get("state", {})
        return entries | {f"first_{name}": part[first] for name, part in states.items()}, None


def mix_rewards(rewards: np.ndarray, acting: np.ndarray, own_share: float) -> np.ndarray:
    """Each agent's blend of its own reward and the mean of the others that acted."""
    counted, others = rewards * acting, acting.sum(axis=1, keepdims=True) - acting
    mean = (counted.sum(axis=1, keepdims=True) - counted) / np.maximum(others, 1)
    return np.where(others > 0, own_share * rewards + (1 - own_share) * mean, rewards)
