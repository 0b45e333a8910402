"""TD3, twin delayed DDPG (Fujimoto et al. 2018, Algorithm 1).

The delay of its actor is DDPG's `algo.actor_every`.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from rlbench.algos.off_policy.batch import Batch
from rlbench.algos.off_policy.compiled.ddpg import CompiledTD3
from rlbench.algos.off_policy.ddpg import DDPG, DDPGSettings
from rlbench.settings import NonNegative


@dataclass(frozen=True, kw_only=True)
class TD3Settings(DDPGSettings):
    """The keys of conf/algo/td3.yaml."""

    target_noise: NonNegative
    target_noise_clip: NonNegative

    def idle_keys(self, fine_tuning: bool) -> dict[str, str]:
        idle = super().idle_keys(fine_tuning)
        if not self.target_noise:
            idle["target_noise_clip"] = "algo.target_noise is 0"
        return idle


class TD3(DDPG):
    """TD3: two critics regress on the lower of their targets, and the actor climbs the first.

    It has all the methods and attributes of `DDPG`, and differs only in its `target`.
    """

    TWIN = CompiledTD3
    CRITICS = 2

    settings: TD3Settings

    def target(self, batch: Batch[Tensor]) -> Tensor:
        """Return y = R + γⁿ min Q'(s', μ'(s') + ε) for each row: equations 10 and 14."""
        limit = self.settings.target_noise_clip
        noise = self.settings.target_noise * self.tensor(self.gaussian(batch.actions.shape))
        actions = self.target_actor(batch.next_inputs).tanh()
        actions = (actions + noise.clamp(-limit, limit)).clamp(-1, 1)

        lowest, *others = [critic(batch.next_inputs, actions) for critic in self.target_critics]
        for outputs in others:
            lower = self.head.value(outputs) < self.head.value(lowest)
            lowest = torch.where(lower[:, None], outputs, lowest)
        return self.head.target(lowest, batch.rewards, batch.discounts)
