"""Putting a controller on newly fitted features: their scale, and its first weights."""

import math

import numpy as np

from rlbench.policies import mlp
from rlbench.policies.specs import NetworkSpec

FEATURE_FLOOR = 0.3  # times the mean deviation: a dead feature is not blown up
RIDGE = 1e-3


def standardising(features: np.ndarray, latent: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and scale of (z, h). However wide h is, it gets no more variance than z."""
    std = features.std(axis=0, dtype=float)
    for part in (std[:latent], std[latent:]):
        if len(part):
            part.clip(max(FEATURE_FLOOR * part.mean(), 1e-6), out=part)
            part *= math.sqrt(max(len(part) / latent, 1))
    mean = features.mean(axis=0, dtype=float)
    return mean.astype(np.float32), (1 / std).astype(np.float32)


def imitate(
    spec: NetworkSpec, parameters: np.ndarray, features: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """Return `parameters` with the last layer set, by ridge regression, to give `outputs`."""
    ones = np.ones(len(features))  # the input of each layer's bias
    inputs = np.c_[features.astype(float), ones]
    start = 0
    for shape in mlp.layer_shapes(spec)[:-1]:
        layer = parameters[start : start + math.prod(shape)].reshape(shape)
        inputs = np.c_[np.tanh(inputs @ layer), ones]
        start += layer.size
    gram = inputs.T @ inputs + RIDGE * len(inputs) * np.eye(inputs.shape[1])
    last_layer = np.linalg.solve(gram, inputs.T @ outputs)
    return np.concatenate([parameters[:start], last_layer.ravel()])
