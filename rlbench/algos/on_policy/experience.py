"""How a single agent plays a round of PPO, and what it brings back."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.algos.on_policy.rollout_batch import (
    RolloutBatch,
    at_first_steps,
    with_last_observations,
)
from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.actions import ActionMap
from rlbench.policies.distributions import distribution_of, masked
from rlbench.policies.fused import Noise
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import Decision, Memory, Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping


class Sampler(Explorer):
    """Draws from the policy's distribution. Its extras are the draws and their outputs."""

    def __init__(self, policy: PolicyData, rng: np.random.Generator, drift: float = 0.0) -> None:
        super().__init__(policy, rng, drift)
        log_std = policy.arrays.get("log_std", np.zeros(0))
        self.distribution = distribution_of(self.to_actions.space, log_std)

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise:
        normals = self.normals(lanes, steps)
        return Noise(
            before=self.distribution.noisy(np.zeros_like(normals), normals).astype(np.float32)
        )

    def decide(self, outputs: np.ndarray, noise: Noise, allowed: np.ndarray | None) -> Decision:
        extras = self.extras(masked(outputs[:, : self.size], allowed), noise)
        return Decision(self.to_actions(extras["drawn"]), extras)

    def extras(self, outputs: np.ndarray, noise: Noise) -> dict[str, Any]:
        outputs = outputs[:, : self.size].copy()
        return {"drawn": self.distribution.settle(outputs + noise.before), "outputs": outputs}


class RecurrentSampler(Sampler):
    """Runs the critic beside the actor, so that the states of both last as long as the episode.

    The extra `states` holds both as they were before the step.
    """

    def __init__(
        self, policy: PolicyData, critic: PolicyData, rng: np.random.Generator, drift: float
    ) -> None:
        super().__init__(policy, rng, drift)
        self.fusable = False
        self.critic = Explorer(critic, rng)
        self.networks = {"actor": self.network, "critic": self.critic.network}

    def start(self, members: np.ndarray) -> None:
        super().start(members)
        self.critic.start(members)

    def restart(self, lanes: np.ndarray) -> None:
        super().restart(lanes)
        self.critic.restart(lanes)

    def memory(self) -> Memory:
        return self.noise_memory() | {name: own.copy() for name, own in self._states().items()}

    def remember(self, memory: Memory) -> None:
        self.remember_noise(memory)
        for name, state in self._states().items():
            state[:] = memory[name]

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        states = {name: state[lanes] for name, state in self._states().items()}
        self.critic.outputs(observations, lanes)
        actions, extras = super().act(observations, lanes)
        return Decision(actions, {**(extras or {}), "states": states})

    def _states(self) -> Memory:
        """Return each hidden layer's state itself, as `actor/<depth>` or `critic/<depth>`."""
        return {
            f"{role}/{depth}": state
            for role, network in self.networks.items()
            for depth, state in enumerate(network.memory().values())
        }


class SamplingActor(NamedTuple):
    """Plays with a `Sampler`, and gives a `RolloutBatch` with the statistics of what it saw."""

    policy: PolicyData
    critic: PolicyData | None  # if it is recurrent
    shaping: Shaping
    gathers_statistics: bool
    drift: float  # the share of the noise that changes slowly

    def explorer(self, rng: np.random.Generator) -> Policy:
        if self.critic:
            return RecurrentSampler(self.policy, self.critic, rng, self.drift)
        return Sampler(self.policy, rng, self.drift)

    def digest(self, trajectory: Trajectory) -> tuple[RolloutBatch, Moments | None]:
        spec, arrays = self.policy.spec, self.policy.arrays
        layout = spaces.derived(InputLayout, spec["observation_space"])
        action_space = spaces.derived(ActionMap, spec["action_space"]).space
        distribution = distribution_of(action_space, arrays.get("log_std", np.zeros(0)))

        extras = trajectory.extras
        lengths = trajectory.lengths()
        seen = layout.split(trajectory.observations)
        last_seen = layout.split(spaces.take(trajectory.next_observations, lengths.cumsum() - 1))
        batch = RolloutBatch(
            lengths=lengths,
            first_states=at_first_steps(extras.get("states", {}), lengths),
            observations=with_last_observations(seen._asdict(), last_seen._asdict(), lengths),
            actions=extras["drawn"],
            log_probs=distribution.log_probs(extras["outputs"], extras["drawn"]),
            allowed=extras.get("allowed", np.zeros((lengths.sum(), 0), dtype=bool)),
            outcomes=Outcomes.of_agent(trajectory, self.shaping.shape(trajectory.rewards)),
        )
        return batch, layout.observe(seen, arrays) if self.gathers_statistics else None
