"""A policy around a network: observations flattened and normalised, outputs fitted to actions."""

from typing import Any, Protocol

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, View
from rlbench.policies.actions import ActionMap
from rlbench.policies.normaliser import Normaliser
from rlbench.policies.policy import PolicyData


class Network(Protocol):
    """A population of networks from flat inputs to outputs, with one memory per lane."""

    def start(self, members: np.ndarray) -> None: ...

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray: ...


class NetworkPolicy:
    view: View | None = None

    def __init__(self, data: PolicyData) -> None:
        self.arrays = data.arrays
        self.space = spaces.from_json(data.spec["observation_space"])
        action_space = spaces.from_json(data.spec["action_space"])
        self.to_actions = ActionMap(action_space, data.spec["one_sided_actions"])
        self.network = _build_network(data.spec["network"], data.arrays)
        self.squash = data.spec["network"]["type"] != "genome"
        self.normaliser: Normaliser | None = None

    def start(self, members: np.ndarray) -> None:
        self.network.start(members)
        if "input_mean" in self.arrays:
            mean, scale = self.arrays["input_mean"], self.arrays["input_scale"]
            self.normaliser = Normaliser(mean, scale, len(members))

    def outputs(self, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        inputs = spaces.flatten(self.space, observations)
        return self.network(self.normaliser(inputs, lanes) if self.normaliser else inputs, lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Batch:
        return self.to_actions(self.outputs(observations, lanes), self.squash)


def _build_network(spec: dict[str, Any], arrays: dict[str, np.ndarray]) -> Network:
    if spec["type"] == "genome":
        from rlbench.policies.genome import GenomeNetwork

        return GenomeNetwork(spec, arrays)
    if spec["type"] in ("cnn", "torch"):
        from rlbench.policies.torch_network import TorchNetwork

        return TorchNetwork(spec, arrays["parameters"])
    from rlbench.policies.mlp import MLP

    return MLP(spec, arrays["parameters"])
