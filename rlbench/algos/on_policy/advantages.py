"""Generalised advantage estimation (Schulman et al. 2016)."""

from typing import NamedTuple

import numpy as np

from rlbench.algos.gradient.diagnostics import explained_variance
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.kernels.jit import kernel

# While every step has paid the same, advantages would be the critic's noise. The critic then learns
# values this far below what it gives untrained, so that states it has not met look better.
OPTIMISM = 10.0


class Estimates(NamedTuple):
    """What the critic makes of a round, in its own units. The axes are step and agent."""

    values: np.ndarray
    advantages: np.ndarray
    realised: np.ndarray  # discounted returns, which rest on the critic only after a cut
    optimism: float  # what was added to the critic's outputs to give these values

    @property
    def returns(self) -> np.ndarray:
        """The λ-returns, which are the critic's targets."""
        returns: np.ndarray = self.advantages + self.values - self.optimism
        return returns


def estimate(
    outcomes: Outcomes,
    lengths: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    scale: RewardScale,
    gae_lambda: float,
) -> Estimates:
    """Return the estimates for pieces of these lengths, given V(s) and V(s') of each step.

    Only a termination makes the next state worthless. After a truncation, and where the round ends
    within an episode, the critic's V(s') stands for the rest.
    """
    gamma = scale.gamma
    rewards = scale.rewards(outcomes.rewards, outcomes.terminated)
    optimism = OPTIMISM if scale.enabled and not outcomes.of_acting(rewards)[0].any() else 0.0
    values = values + optimism
    errors = _errors(
        rewards, values, next_values + optimism, outcomes.acting, outcomes.terminated, gamma
    )
    goes_on = outcomes.goes_on(lengths)
    return Estimates(
        values,
        advantages=discounted_sums(errors, goes_on, gamma * gae_lambda),
        realised=discounted_sums(errors, goes_on, gamma) + values,
        optimism=optimism,
    )


def realised_returns(
    outcomes: Outcomes, lengths: np.ndarray, values: np.ndarray, scale: RewardScale
) -> np.ndarray:
    """Return the discounted return from each step of some pieces, in the critic's units.

    The step at which a life was cut off is worth its own entry in `values`.
    """
    goes_on = outcomes.goes_on(lengths)
    rewards = scale.rewards(outcomes.rewards, outcomes.terminated)
    terms = np.where(goes_on | outcomes.terminated, rewards, values)
    returns: np.ndarray = discounted_sums(terms, goes_on, scale.gamma)
    return returns


def critic_metrics(
    values: np.ndarray, targets: np.ndarray, realised: np.ndarray, scale: RewardScale
) -> dict[str, float]:
    """Return how well some values explain their targets, and two means in the task's units."""
    return {
        "explained_variance": explained_variance(values, targets),
        "predicted_return": scale.raw_values(float(values.mean())),
        "realised_return": scale.raw_values(float(realised.mean())),
    }


@kernel
def _errors(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    acting: np.ndarray,
    terminated: np.ndarray,
    gamma: float,
) -> np.ndarray:
    """Return δ = r + γ V(s') - V(s) for each step and agent, and 0 where the agent did not act."""
    errors = np.empty(values.shape, np.float32)
    for agent in range(values.shape[1]):
        for step in range(len(values)):
            later = 0.0 if terminated[step, agent] else gamma * next_values[step, agent]
            error = rewards[step, agent] + later - values[step, agent]
            errors[step, agent] = error if acting[step, agent] else 0.0
    return errors


@kernel
def discounted_sums(errors: np.ndarray, goes_on: np.ndarray, decay: float) -> np.ndarray:
    """Return A = Σ (γλ)ˡ δ for each step and agent (equation 16), where `decay` is γλ."""
    sums = np.empty(errors.shape, np.float32)
    for agent in range(errors.shape[1]):
        later = 0.0
        for step in range(len(errors) - 1, -1, -1):
            later = errors[step, agent] + (decay * later if goes_on[step, agent] else 0.0)
            sums[step, agent] = later
    return sums
