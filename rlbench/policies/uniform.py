"""The policy that every other should beat."""

import numpy as np

from rlbench import seeding
from rlbench.envs.batch import Batch, EnvInfo
from rlbench.envs.teams import Team
from rlbench.policies.actions import ActionMap
from rlbench.policies.policy import Decision, Policy


class RandomPolicy(Policy):
    """Uniform over the allowed actions. An unbounded one is drawn from [-1, 1]."""

    def __init__(self, info: EnvInfo) -> None:
        self.team = Team(info.observation_space, info.action_space) if info.agents else None
        self.to_actions = None if self.team else ActionMap(info.action_space)
        self.rng = seeding.generator(0, "random policy")

    def start(self, members: np.ndarray) -> None:
        """It keeps no state."""

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        if self.to_actions:
            outputs = self.rng.uniform(-1, 1, (len(lanes), self.to_actions.size))
            return Decision(self.to_actions(self.masked(outputs, lanes), squash=False))
        masks = observations["masks"]
        if self.team and self.team.continuous:
            return Decision(self.rng.uniform(-1, 1, masks.shape))
        return Decision((self.rng.random(masks.shape) * masks).argmax(axis=-1))
