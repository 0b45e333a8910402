"""The base of the policies that play for a gradient learner. It needs no torch of its own."""

import math

import numpy as np

from rlbench.envs import spaces
from rlbench.policies.network import DrawingPolicy
from rlbench.policies.policy import Memory, PolicyData
from rlbench.rollout.noise import OrnsteinUhlenbeck

DRIFT_THETA = 0.1  # The drifting part of the noise forgets its past in about ten steps.


class Explorer(DrawingPolicy):
    """A network's policy that draws its actions. Its extra `drawn` is what the learner stores.

    White noise cancels itself in a task with inertia, and finds no goal that takes a lasting push.
    So a share `drift` of the noise's variance changes slowly, much as in the pink noise of Eberhard
    et al. 2023. That part runs on from one episode into the next.
    """

    def __init__(
        self,
        policy: PolicyData,
        rng: np.random.Generator,
        drift: float = 0.0,
        theta: float = DRIFT_THETA,
    ) -> None:
        """`theta` pulls the noise's drifting share to zero, and 1 makes all of it white."""
        super().__init__(policy, rng)
        self.drift = drift
        self.theta = theta
        self.choices = spaces.choices(self.to_actions.space)

    def start(self, members: np.ndarray) -> None:
        """Begin the episodes. No statistics are gathered: the learner has the whole trajectory."""
        self.network.start(members)
        if self.drift:
            self._slow = OrnsteinUhlenbeck(self.theta, (len(members), self.size), self.rng)

    def memory(self) -> Memory:
        return super().memory() | self.noise_memory()

    def remember(self, memory: Memory) -> None:
        super().remember(memory)
        self.remember_noise(memory)

    def noise_memory(self) -> Memory:
        """Return where each lane's slow noise has drifted to."""
        return {"slow_noise": self._slow.values.copy()} if self.drift else {}

    def remember_noise(self, memory: Memory) -> None:
        """Go on from a memory that holds a `noise_memory`."""
        if self.drift and "slow_noise" in memory:  # PBT may have raised the share from 0.
            self._slow.values[:] = memory["slow_noise"]

    def normals(self, lanes: np.ndarray, steps: int) -> np.ndarray:
        if not self.drift:
            return super().normals(lanes, steps)
        draws = self.rng.standard_normal((steps, 2, len(lanes), self.size), np.float32)
        white = draws[:, 0].swapaxes(0, 1)
        slow = self._slow.driven_by(draws[:, 1], lanes)
        return math.sqrt(1 - self.drift) * white + math.sqrt(self.drift) * slow
