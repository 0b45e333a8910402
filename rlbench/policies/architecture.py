"""A model fitted to an environment: its network's description, size and first parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import flatdim

from rlbench import seeding
from rlbench.envs.batch import EnvInfo
from rlbench.policies import mlp
from rlbench.policies.actions import ActionMap
from rlbench.policies.settings import MLPSettings, ModelSettings, RNNSettings
from rlbench.policies.specs import NetworkSpec


@dataclass(frozen=True)
class Architecture:
    """A network whose parameters are one flat vector. By default it is made of dense layers."""

    network: NetworkSpec

    def size(self) -> int:
        return mlp.parameter_count(self.network)

    def initial(self, seed: int) -> np.ndarray:
        return mlp.initial_parameters(self.network, seeding.generator(seed, "weights"))


def sizes(info: EnvInfo) -> tuple[int, int]:
    """How many inputs and outputs a network needs."""
    return flatdim(info.observation_space), ActionMap(info.action_space).size


def linear(_: ModelSettings, info: EnvInfo) -> Architecture:
    return dense("mlp", *sizes(info), [])


def perceptron(model: MLPSettings, info: EnvInfo) -> Architecture:
    return dense("mlp", *sizes(info), model.hidden, model.activation)


def elman(model: RNNSettings, info: EnvInfo) -> Architecture:
    return dense("rnn", *sizes(info), model.hidden)


def dense(
    kind: Any, inputs: int, outputs: int, hidden: list[int], activation: str = "tanh"
) -> Architecture:
    return Architecture(
        NetworkSpec(inputs=inputs, outputs=outputs, type=kind, hidden=hidden, activation=activation)
    )
