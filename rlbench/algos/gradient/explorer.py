"""The base of the policies that play for a gradient learner. It needs no torch of its own."""

import numpy as np

from rlbench.algos.gradient.inputs import scaled
from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.network import NetworkPolicy
from rlbench.policies.policy import PolicyData


class Explorer(NetworkPolicy):
    """A network's policy that draws its actions. Its extra `drawn` is what the learner stores."""

    def __init__(self, policy: PolicyData, rng: np.random.Generator) -> None:
        super().__init__(policy)
        self.rng, self.size = rng, self.to_actions.size
        self.choices = spaces.choices(self.to_actions.space)

    def start(self, members: np.ndarray) -> None:
        """The learner takes its statistics from the trajectory, so none are gathered here."""
        self.network.start(members)

    def outputs(self, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        return self.network(scaled(spaces.flatten(self.space, observations), self.arrays), lanes)
