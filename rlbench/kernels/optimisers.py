"""Steps on flat float32 weights: Adam (Kingma and Ba 2015), and a target network's."""

import math

import numpy as np

from rlbench.kernels.jit import kernel

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
# The first moment never exceeds this many roots of the second, unless a Hogwild worker finds them
# half written.
MAX_RATIO = 7.3
TINY = 1e-30  # Smaller moments become zero, since some CPUs are very slow on denormal numbers.


@kernel
def adam_step(weights: np.ndarray, gradient: np.ndarray, state: np.ndarray, rate: float) -> None:
    """`state` holds both moments, and then the step count."""
    first, second = state[: len(weights)], state[len(weights) : -1]
    state[-1] += 1
    steps = np.float64(state[-1])
    correction = math.sqrt(1 - BETA2**steps)
    size = np.float32(rate * correction / (1 - BETA1**steps))
    gain1, gain2, epsilon = np.float32(1 - BETA1), np.float32(1 - BETA2), np.float32(EPSILON)
    epsilon *= np.float32(correction)
    limit, tiny, zero = np.float32(MAX_RATIO), np.float32(TINY), np.float32(0)
    for i in range(len(weights)):
        mean = first[i] + gain1 * (gradient[i] - first[i])
        square = second[i] + gain2 * (gradient[i] * gradient[i] - second[i])
        first[i] = zero if abs(mean) < tiny else mean
        second[i] = zero if square < tiny else square
        ratio = mean / (np.sqrt(square) + epsilon)
        weights[i] -= size * (limit if ratio > limit else -limit if ratio < -limit else ratio)


@kernel
def move_towards(targets: np.ndarray, weights: np.ndarray, share: float) -> None:
    gain = np.float32(share)
    for i in range(len(targets)):
        targets[i] += gain * (weights[i] - targets[i])
