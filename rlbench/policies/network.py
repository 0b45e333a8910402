"""A policy around a network: observations flattened and normalised, outputs fitted to actions."""

from typing import Protocol

import numpy as np

from rlbench import registry
from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.actions import ActionMap
from rlbench.policies.normaliser import Normaliser
from rlbench.policies.policy import Decision, Policy, PolicyData


class Network(Protocol):
    """A population of networks from flat inputs to outputs, with a recurrent state per lane."""

    bounded: bool  # whether its outputs lie in [-1, 1] already

    def start(self, members: np.ndarray) -> None: ...

    def restart(self, lanes: np.ndarray) -> None: ...

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray: ...


class NetworkPolicy(Policy):
    """The policy of every single-agent model but the world model."""

    def __init__(self, data: PolicyData) -> None:
        self.arrays = data.arrays
        self.space = spaces.from_json(data.spec["observation_space"])
        action_space = spaces.from_json(data.spec["action_space"])
        self.to_actions = ActionMap(action_space, data.spec["one_sided_actions"])
        spec = data.spec["network"]
        self.network: Network = registry.load(registry.NETWORKS[spec["type"]])(spec, data.arrays)

    def start(self, members: np.ndarray) -> None:
        self.network.start(members)
        if "input_mean" in self.arrays:
            mean, scale = self.arrays["input_mean"], self.arrays["input_scale"]
            self.normaliser = Normaliser(mean, scale, len(members))

    def restart(self, lanes: np.ndarray) -> None:
        self.network.restart(lanes)

    def outputs(self, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        inputs = spaces.flatten(self.space, observations)
        return self.network(self.normaliser(inputs, lanes) if self.normaliser else inputs, lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        outputs = self.masked(self.outputs(observations, lanes), lanes)
        return Decision(self.to_actions(outputs, squash=not self.network.bounded))
