"""What both topologies share: rounds of episodes, the scales, and the policy."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.actor import Noise
from rlbench.algos.off_policy.learner import initial_memory
from rlbench.algos.off_policy.scales import Scales
from rlbench.algos.start import network_start
from rlbench.policies.policy import PolicyData
from rlbench.rollout.play import Rules

if TYPE_CHECKING:
    from rlbench.algos.off_policy.settings import DDPGSettings

SATURATION = 0.05  # of the target's mass, off the support


class Topology:
    def __init__(self, context: Context, settings: "DDPGSettings") -> None:
        self.context, self.settings = context, settings
        self.rules = Rules.of(context.env.shaping, context.info.max_steps)
        self.base, actor = network_start(context.env, context.info, context.model, context.seed)
        self.actor_size = len(actor)
        self.scales = Scales(settings, self.base.spec["network"]["inputs"])
        self.memory = initial_memory(settings, self.base.spec["network"], context.seed)
        if context.model.init_from:
            self.memory[: len(actor)] = actor
            self.scales.fixed = dict(self.base.arrays)
        self.rounds = 0  # that have been handed out

    def policy_with(self, actor: np.ndarray) -> PolicyData:
        return self.base.holding(parameters=actor[None].copy(), **self.scales.arrays())

    def noise(self) -> Noise:
        settings = self.settings
        theta = settings.noise_theta if settings.noise == "ou" else 1.0
        return Noise(settings.sigma, theta, settings.random_share if self.scales.ready else 1.0)

    def seeds(self, number: int) -> np.ndarray:
        """Of a round, with one row per actor."""
        shape = (self.settings.actors, self.settings.episodes)
        return seeding.training_seeds(
            self.context.seed, "round", number, shape[0] * shape[1]
        ).reshape(shape)

    def report(self, learned: dict[str, float]) -> dict[str, Any]:
        if learned.get("clipped_mass", 0) > SATURATION:
            low, high = self.scales.support()
            self.context.warn(
                f"The critic's support [{low:.4g}, {high:.4g}] saturated: over {SATURATION:.0%} of "
                "a target fell outside it. Widen it with algo.value_min and algo.value_max."
            )
        return {f"train/{name}": value for name, value in learned.items()}
