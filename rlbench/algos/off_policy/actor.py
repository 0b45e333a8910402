"""An actor's task: whole episodes with exploration, as rows for the replay. It needs no torch."""

from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step, View
from rlbench.envs.settings import EnvSettings
from rlbench.policies.policy import PolicyData
from rlbench.rollout.play import Episodes, Rules, play
from rlbench.rollout.recorder import Recorder


class Noise(NamedTuple):
    sigma: float  # the standard deviation, for actions in [-1, 1]
    theta: float  # Ornstein-Uhlenbeck's pull towards zero per step; 1 makes the noise white
    random_share: float  # of steps with a uniformly random action


class Explorer:
    view: View | None = None

    def __init__(self, policy: PolicyData, noise: Noise, rng: np.random.Generator) -> None:
        self.policy, self.noise, self.rng = policy.build(), noise, rng

    def start(self, members: np.ndarray) -> None:
        self.policy.start(members)
        self.drift = self.rng.standard_normal((len(members), self.policy.to_actions.size))

    def act(self, observations: Batch, lanes: np.ndarray) -> Batch:
        sigma, theta, random_share = self.noise
        chosen = np.tanh(self.policy.outputs(observations, lanes)[:, : self.drift.shape[1]])
        kick = np.sqrt(theta * (2 - theta)) * self.rng.standard_normal(chosen.shape)
        self.drift[lanes] = drift = (1 - theta) * self.drift[lanes] + kick
        self.actions = (chosen + sigma * drift).clip(-1, 1).astype(np.float32)
        if random_share:
            rows = self.rng.random(len(lanes)) < random_share
            self.actions[rows] = self.rng.uniform(-1, 1, (rows.sum(), chosen.shape[1]))
        return self.policy.to_actions(self.actions, squash=False)

    def keep(self, observations: Batch, _: Batch, step: Step) -> dict[str, Any]:
        return {
            "inputs": observations,
            "actions": self.actions,
            "rewards": step.rewards,
            "next_inputs": step.observations,
            "terminated": step.terminated,
            "success": np.zeros_like(step.terminated) if step.success is None else step.success,
        }


def collect(
    env: EnvSettings, policy: PolicyData, noise: Noise, rules: Rules, seeds: np.ndarray
) -> tuple[dict[str, np.ndarray] | None, Episodes]:
    """The steps of the episodes that stayed finite, if any did, and a summary of all."""
    explorer = Explorer(policy, noise, seeding.generator(int(seeds[0]), "explore"))
    recorder = Recorder(explorer.keep)
    episodes = play(env, explorer, seeds, rules=rules, observer=recorder)
    valid = np.isfinite(episodes.returns)
    if not valid.any():
        return None, episodes
    steps = recorder.steps(valid)
    for name in ("inputs", "next_inputs"):
        steps[name] = spaces.flatten(explorer.policy.space, steps[name])
    steps["rewards"] = rules.shape(steps["rewards"]).astype(np.float32)
    left = [np.arange(length, 0, -1, dtype=np.int32) for length in episodes.lengths[valid]]
    return steps | {"steps_left": np.concatenate(left)}, episodes
