"""Generalised advantage estimation (Schulman et al. 2016)."""

import numpy as np

from rlbench.kernels.jit import kernel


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
