"""A model fitted to an environment: its network's description, size and first parameters."""

from dataclasses import dataclass
from typing import Literal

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
        """Return how many parameters there are to train."""
        return mlp.parameter_count(self.network)

    def initial(self, seed: int) -> np.ndarray:
        """Return the parameters that a run with this seed starts from."""
        return mlp.initial_parameters(self.network, seeding.generator(seed, "weights"))

    def buffers(self, seed: int) -> dict[str, np.ndarray]:
        """Return the arrays that such a run's policy holds beside its parameters, at first."""
        return {}

    def taken_from(
        self, saved: NetworkSpec, arrays: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the parameters and buffers of a saved network, without its further outputs."""
        *hidden, last = mlp.layer_matrices(saved, arrays["parameters"][:1])
        layers = [*hidden, last[..., : self.network["outputs"]]]
        return np.concatenate([layer.ravel() for layer in layers]), {}


def sizes(info: EnvInfo) -> tuple[int, int]:
    """Return how many inputs and outputs a network needs."""
    return flatdim(info.observation_space), ActionMap(info.action_space).size


def linear(_: ModelSettings, info: EnvInfo) -> Architecture:
    return dense("mlp", *sizes(info), [])


def perceptron(model: MLPSettings, info: EnvInfo) -> Architecture:
    return dense("mlp", *sizes(info), model.hidden, model.activation)


def elman(model: RNNSettings, info: EnvInfo) -> Architecture:
    return dense("rnn", *sizes(info), model.hidden)


def dense(
    kind: Literal["mlp", "rnn"],
    inputs: int,
    outputs: int,
    hidden: list[int],
    activation: str = "tanh",
) -> Architecture:
    """Return a perceptron or an Elman network with these widths."""
    return Architecture(
        NetworkSpec(inputs=inputs, outputs=outputs, type=kind, hidden=hidden, activation=activation)
    )
