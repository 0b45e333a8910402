"""The base of the policies that play for a gradient learner. It needs no torch of its own."""

import numpy as np

from rlbench.envs import spaces
from rlbench.policies.network import DrawingPolicy
from rlbench.policies.policy import PolicyData


class Explorer(DrawingPolicy):
    """A network's policy that draws its actions. Its extra `drawn` is what the learner stores."""

    def __init__(self, policy: PolicyData, rng: np.random.Generator) -> None:
        super().__init__(policy, rng)
        self.choices = spaces.choices(self.to_actions.space)

    def start(self, members: np.ndarray) -> None:
        """Begin the episodes. No statistics are gathered: the learner has the whole trajectory."""
        self.network.start(members)
