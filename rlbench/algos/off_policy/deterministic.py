"""What DDPG and TD3 share: how their actor explores, and what keeps it able to learn."""

from typing import Any

from rlbench.algos.off_policy.settings import DeterministicSettings

LIVELY = 2.0  # Beyond this size of an output, tanh passes on less than 7% of a gradient.


def added_noise(settings: DeterministicSettings, random_share: float) -> tuple[float, ...]:
    """The arguments of `exploration.AddedNoise`."""
    theta = settings.noise_theta if settings.noise == "ou" else 1.0
    return settings.sigma, theta, max(random_share, settings.random_share)


def smoothed(actions: Any, noise: Any, sigma: float, limit: float) -> Any:
    """Target policy smoothing (Fujimoto et al. 2018, eq. 14), on arrays or tensors."""
    return (actions + (sigma * noise).clip(-limit, limit)).clip(-1, 1)


def saturation(outputs: Any) -> Any:
    """How far each of the actor's outputs lies beyond the range in which it can still learn.

    Adam takes full steps on the faint, steady gradient of an untrained critic. Without a cost on
    this, that can drive an actor so deep into its tanh that no later gradient gets through.
    """
    return outputs - outputs.clip(-LIVELY, LIVELY)


def actor_costs(settings: DeterministicSettings, outputs: Any) -> Any:
    """What the actor's loss adds to -Q: for large actions, and for saturated outputs."""
    effort, excess = outputs.tanh().square().mean(), saturation(outputs).square().mean()
    return settings.action_l2 * effort + settings.saturation_cost * excess
