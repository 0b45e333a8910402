"""Steps on flat float32 weights: Adam (Kingma and Ba 2015), and a target network's."""

import math
from typing import NamedTuple

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.jit import kernel

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8
TINY = 1e-30  # Smaller moments become zero, since some CPUs are very slow on denormal numbers.


class AdamArrays(NamedTuple):
    """What one Adam works on."""

    weights: np.ndarray
    gradient: np.ndarray
    state: np.ndarray  # both moments, and then the step count


@kernel
def adam_step(adam: AdamArrays, rate: float, beta1: float) -> None:
    """Move the weights one step against the gradient."""
    weights, gradient, state = adam
    first = state[: len(weights)]
    second = state[len(weights) : -1]
    state[-1] += 1
    steps = np.float64(state[-1])
    correction = math.sqrt(1 - BETA2**steps)
    size = np.float32(rate * correction / (1 - beta1**steps))
    gain1 = np.float32(1 - beta1)
    gain2 = np.float32(1 - BETA2)
    epsilon = np.float32(EPSILON) * np.float32(correction)
    # The first moment never exceeds this many roots of the second, unless a Hogwild worker finds
    # them half written.
    limit = np.float32(1.005 * (1 - beta1) / math.sqrt((1 - BETA2) * max(1 - beta1**2 / BETA2, 0)))
    tiny = np.float32(TINY)
    zero = np.float32(0)
    for i in range(len(weights)):
        mean = first[i] + gain1 * (gradient[i] - first[i])
        square = second[i] + gain2 * (gradient[i] * gradient[i] - second[i])
        first[i] = zero if abs(mean) < tiny else mean
        second[i] = zero if square < tiny else square
        ratio = mean / (np.sqrt(square) + epsilon)
        weights[i] -= size * (limit if ratio > limit else -limit if ratio < -limit else ratio)


@kernel
def clip_gradient(gradient: np.ndarray, max_norm: float) -> float:
    """Scale a gradient down to this length, and return its old length."""
    whole = len(gradient) & -simd.WIDTH
    sums = simd.splat(0.0)
    for i in range(0, whole, simd.WIDTH):
        part = simd.load(gradient, i)
        sums += part * part
    squares = np.float64(simd.total(sums))
    for i in range(whole, len(gradient)):
        squares += gradient[i] * gradient[i]
    norm = math.sqrt(squares)
    if norm > max_norm:
        factor = np.float32(max_norm / norm)
        for i in range(len(gradient)):
            gradient[i] *= factor
    return norm


@kernel
def move_towards(targets: np.ndarray, weights: np.ndarray, share: float) -> None:
    """Move the targets this share of the way to the weights."""
    gain = np.float32(share)
    for i in range(len(targets)):
        targets[i] += gain * (weights[i] - targets[i])
