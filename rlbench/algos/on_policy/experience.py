"""How a single agent plays an on-policy round, and what it brings back."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.inputs import InputLayout, Kept
from rlbench.algos.on_policy.distributions import distribution_of, masked
from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping


class Sampler(Explorer):
    """Draws from the policy's distribution."""

    def __init__(self, policy: PolicyData, rng: np.random.Generator, log_std: np.ndarray) -> None:
        super().__init__(policy, rng)
        self.distribution = distribution_of(self.to_actions.space, log_std)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        outputs = self.outputs(observations, lanes)[:, : self.size].copy()
        outputs = masked(outputs, None if self.allowed is None else self.allowed[lanes])
        drawn = self.distribution.draw(outputs, self.rng)
        return Decision(self.to_actions(drawn), {"drawn": drawn, "outputs": outputs})


class Round(NamedTuple):
    """Whole episodes, one after another."""

    steps: dict[str, Any]  # by step: numbers, pixels, drawn, log_probs, and perhaps allowed
    rewards: np.ndarray  # shaped
    steps_left: np.ndarray
    final: Kept  # by episode: the observation after its last step,
    terminated: np.ndarray  # and whether that has no value


class SamplingActor(NamedTuple):
    """Plays with a `Sampler`, and gives a `Round` with the moments of its inputs."""

    policy: PolicyData
    log_std: np.ndarray
    shaping: Shaping

    def explorer(self, rng: np.random.Generator) -> Policy:
        return Sampler(self.policy, rng, self.log_std)

    def digest(self, trajectory: Trajectory) -> tuple[Round, Moments]:
        spec, extras, last = self.policy.spec, trajectory.extras, trajectory.steps_left == 1
        layout = InputLayout(spaces.from_json(spec["observation_space"]))
        distribution = distribution_of(spaces.from_json(spec["action_space"]), self.log_std)
        seen = layout.split(trajectory.observations)
        steps = seen._asdict() | {
            name: extras[name] for name in ("drawn", "allowed") if name in extras
        }
        steps["log_probs"] = distribution.score(extras["outputs"], extras["drawn"]).log_probs
        played = Round(
            steps,
            self.shaping.shape(trajectory.rewards),
            trajectory.steps_left,
            layout.split(spaces.take(trajectory.next_observations, last)),
            trajectory.terminated[last],
        )
        return played, layout.moments(seen.numbers, self.policy.arrays)
