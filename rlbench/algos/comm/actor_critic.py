"""The communicating actor-critic, `commac`: a stochastic policy beside each agent's Q-values.

The critic learns by expected SARSA. The policy gradient is summed over all actions instead of
being sampled, so it holds for replayed steps too.
"""

from torch import Tensor

from rlbench.algos.comm.unroll import Unrolled
from rlbench.policies.teams.agents import allowed
from rlbench.policies.teams.messages import Heads


def expected_values(heads: Heads, masks: Tensor) -> Tensor:
    """Return V = Σ π(a) Q(a)."""
    return (allowed(heads.logits, masks).softmax(-1) * heads.values).sum(-1)


def policy_loss(steps: Unrolled, entropy_weight: float) -> Tensor:
    """Return -Σ π(a) (Q(a) - V), less a bonus for the policy's entropy."""
    heads = steps.heads
    masks = steps.masks
    log_policy = allowed(heads.logits, masks).log_softmax(-1)
    advantages = (heads.values - expected_values(heads, masks)[..., None]).detach()
    return -(log_policy.exp() * (advantages - entropy_weight * log_policy)).sum(-1)
