"""Perceptrons and Elman networks, on flat parameter vectors.

A vector holds each layer in turn, as an (inputs + 1, outputs) matrix whose last row is the bias.
"""

import itertools

import numpy as np

from rlbench.kernels.dense import Dense
from rlbench.policies.specs import NetworkSpec
from rlbench.policies.vectorised import VectorisedPerceptron


def layer_shapes(spec: NetworkSpec) -> list[tuple[int, int]]:
    """Return the shape of each layer's matrix."""
    widths = [spec["inputs"], *spec["hidden"], spec["outputs"]]
    shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(widths)]
    if spec["type"] == "rnn":  # each hidden layer also reads its own last output
        shapes[:-1] = [(rows + outputs, outputs) for rows, outputs in shapes[:-1]]
    return shapes


def layer_matrices(spec: NetworkSpec, parameters: np.ndarray) -> list[np.ndarray]:
    """Return a (members, rows, columns) array for each layer, from a row for each member."""
    shapes = layer_shapes(spec)
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    blocks = np.split(parameters, ends[:-1], axis=1)
    return [block.reshape(-1, *shape) for block, shape in zip(blocks, shapes, strict=True)]


def parameter_count(spec: NetworkSpec) -> int:
    """Return the length of a parameter vector."""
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
        matrices = layer_matrices(spec, arrays["parameters"])
        activations = [spec["activation"]] * len(spec["hidden"]) + ["identity"]
        self.layers = [Dense(*layer) for layer in zip(matrices, activations, strict=True)]
        self.state_sizes = spec["hidden"] if spec["type"] == "rnn" else []
        self.vectorised = VectorisedPerceptron(self.layers)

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
        if len(lanes) >= self.vectorised.fewest_rows and not self.states:
            return self.vectorised(inputs, members)
        for layer, state in zip(self.layers, self.states, strict=False):
            both = np.concatenate([inputs, state[lanes]], axis=1)
            inputs = layer(both, members)[:, : layer.outputs].copy()
            state[lanes] = inputs
        for layer in self.layers[len(self.states) :]:
            inputs = layer(inputs, members)
        return inputs
