"""Generalised advantage estimation (Schulman et al. 2016)."""

import math

import numpy as np

from rlbench.kernels.jit import kernel
from rlbench.policies.normaliser import Moments


@kernel
def gae(
    rewards: np.ndarray,
    values: np.ndarray,
    last_values: np.ndarray,
    steps_left: np.ndarray,
    gamma: float,
    smoothing: float,
) -> np.ndarray:
    """A = Σ (γλ)ˡ δ, with δ = r + γ V(s') - V(s): equation 16. Rows come episode after episode.

    `last_values` has the value after each episode: 0 if it terminated, and V(s') if it was cut off.
    """
    advantages, episode = np.empty(len(rewards), np.float32), len(last_values)
    next_value = advantage = 0.0
    for row in range(len(rewards) - 1, -1, -1):
        if steps_left[row] == 1:
            episode -= 1
            next_value, advantage = last_values[episode], 0.0
        advantage = rewards[row] + gamma * next_value - values[row] + gamma * smoothing * advantage
        advantages[row], next_value = advantage, values[row]
    return advantages


def scaled(
    rewards: np.ndarray, steps_left: np.ndarray, gamma: float, moments: Moments
) -> tuple[np.ndarray, Moments]:
    """Rewards over the running deviation of discounted returns, and the moments with these."""
    nothing = np.zeros(len(rewards), np.float32)
    sums = gae(rewards, nothing, nothing, steps_left, gamma, 1.0)
    _, mean, variance, _ = moments = moments.merged(Moments.of(sums[:, None]))
    return rewards / (math.sqrt(variance[0] + mean[0] ** 2 / 100) or 1.0), moments
