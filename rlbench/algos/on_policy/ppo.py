"""PPO with the clipped objective (Schulman et al. 2017)."""

from dataclasses import dataclass

import torch
from gymnasium.spaces import Box, MultiBinary
from torch import Tensor
from torch.distributions import Bernoulli, Normal, OneHotCategorical

from rlbench.algos.on_policy.agent import AgentLearner
from rlbench.algos.on_policy.distributions import FORBIDDEN, options_of
from rlbench.algos.on_policy.minibatches import Losses, Minibatch
from rlbench.algos.on_policy.ppo_compiled import CompiledPPO
from rlbench.algos.on_policy.settings import AgentSettings
from rlbench.settings import NonNegative, Positive


@dataclass(frozen=True)
class PPOSettings(AgentSettings):
    """The keys of conf/algo/ppo.yaml."""

    clip: Positive
    value_weight: Positive
    entropy_weight: NonNegative


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """min(r A, clip(r, 1 - ε, 1 + ε) A): equation 7."""
    return torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


class PPO(AgentLearner):
    """The actor climbs the advantages, with no gain from moving far from the policy that played."""

    settings: PPOSettings

    def gradient(self, batch: Minibatch) -> Losses:
        """Of the negated equation 9: the surrogate, the critic's squared error, and the entropy."""
        settings, (actor, _, critic) = self.settings, self.networks.online
        log_probs, entropies = self.score(self.outputs(actor, batch.inputs, batch.lengths), batch)
        ratio = (log_probs - batch.log_probs).exp()
        policy_loss = -clipped_surrogate(ratio, batch.advantages, settings.clip).mean()
        values = self.outputs(critic, batch.inputs, batch.lengths)[:, 0]
        value_loss, entropy = (values - batch.returns).square().mean(), entropies.mean()

        self.networks.gradient.zero_()
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        loss.backward()

        kl = (ratio - 1 - (log_probs - batch.log_probs)).mean()
        clipped = ((ratio - 1).abs() > settings.clip).float().mean()
        return Losses(*torch.stack([policy_loss, value_loss, entropy, kl, clipped]).tolist())

    def score(self, outputs: Tensor, batch: Minibatch) -> tuple[Tensor, Tensor]:
        """Each row's log π(a | s), and the entropy of π(· | s)."""
        space = self.setup.info.action_space
        if isinstance(space, Box | MultiBinary):
            std = self.log_std.values.exp()
            own = Normal(outputs, std, False) if len(std) else Bernoulli(None, outputs, False)
            return own.log_prob(batch.drawn).sum(1), own.entropy().sum(1)
        options, logits = options_of(space), outputs.masked_fill(~batch.allowed, FORBIDDEN)
        choices = [OneHotCategorical(None, own, False) for own in logits.split(options, dim=1)]
        log_probs = map(OneHotCategorical.log_prob, choices, batch.drawn.split(options, dim=1))
        return torch.stack([*log_probs]).sum(0), torch.stack([c.entropy() for c in choices]).sum(0)

    def compile(self) -> CompiledPPO:
        own = self.settings
        weights = own.value_weight, own.entropy_weight
        return CompiledPPO(self.networks, self.setup.info.action_space, own.clip, *weights)
