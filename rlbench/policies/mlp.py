"""Perceptrons and Elman networks, on flat parameter vectors.

A vector holds each layer in turn, as an (inputs + 1, outputs) matrix whose last row is the bias.
"""

import itertools

import numpy as np

from rlbench.kernels.dense import Dense
from rlbench.policies.abreast import Abreast
from rlbench.policies.specs import NetworkSpec


def layer_shapes(spec: NetworkSpec) -> list[tuple[int, int]]:
    widths = [spec["inputs"], *spec["hidden"], spec["outputs"]]
    shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(widths)]
    if spec["type"] == "rnn":  # each hidden layer also reads its own last output
        shapes[:-1] = [(rows + outputs, outputs) for rows, outputs in shapes[:-1]]
    return shapes


def parameter_count(spec: NetworkSpec) -> int:
    return sum(rows * columns for rows, columns in layer_shapes(spec))


def initial_parameters(spec: NetworkSpec, rng: np.random.Generator) -> np.ndarray:
    """Hidden layers keep their input's scale. The last is zero, so the search starts neutral."""
    layers = [np.zeros(shape) for shape in layer_shapes(spec)]
    for layer in layers[:-1]:
        layer[:-1] = rng.standard_normal(layer[:-1].shape) / np.sqrt(len(layer) - 1)
    return np.concatenate([layer.ravel() for layer in layers])


class MLP:
    """A population of perceptrons or Elman networks, with one row of `parameters` each."""

    bounded = False

    def __init__(self, spec: NetworkSpec, arrays: dict[str, np.ndarray]) -> None:
        shapes, parameters = layer_shapes(spec), arrays["parameters"]
        blocks = np.split(parameters, np.cumsum([r * c for r, c in shapes])[:-1], axis=1)
        activations = [spec["activation"]] * len(spec["hidden"]) + ["identity"]
        self.layers = [
            Dense(block.reshape(-1, *shape), activation)
            for block, shape, activation in zip(blocks, shapes, activations, strict=True)
        ]
        self.state_sizes = spec["hidden"] if spec["type"] == "rnn" else []
        self.abreast = Abreast(self.layers)

    def start(self, members: np.ndarray) -> None:
        self.members = members
        self.states = [np.zeros((len(members), size), np.float32) for size in self.state_sizes]

    def restart(self, lanes: np.ndarray) -> None:
        for state in self.states:
            state[lanes] = 0

    def memory(self) -> dict[str, np.ndarray]:
        return {f"hidden_{depth}": state for depth, state in enumerate(self.states)}

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        members = self.members if len(lanes) == len(self.members) else self.members[lanes]
        if len(lanes) >= self.abreast.fewest_rows and not self.states:
            return self.abreast(inputs, members)
        for layer, state in zip(self.layers, self.states, strict=False):
            both = np.concatenate([inputs, state[lanes]], axis=1)
            inputs = state[lanes] = layer(both, members)[:, : layer.outputs].copy()
        for layer in self.layers[len(self.states) :]:
            inputs = layer(inputs, members)
        return inputs
