"""Frames to learn from, played with smooth random actions or a controller plus such noise."""

from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step
from rlbench.envs.settings import EnvSettings
from rlbench.policies.actions import ActionMap
from rlbench.policies.frames import reduce_frames
from rlbench.policies.policy import PolicyData
from rlbench.policies.repeat import Repeater
from rlbench.policies.world_model import view_of
from rlbench.rollout.play import Rules, play
from rlbench.rollout.recorder import Recorder

SMOOTHING = 0.95  # the noise's correlation from one step to the next
OUTLOOK_WEIGHTS = 0.9 ** np.arange(30)  # of the rewards from a frame's step on


class Explorer:
    """Adds Ornstein-Uhlenbeck noise to a controller's outputs, or to zeros if there is none.

    Each episode draws its own strength for each output, from calm to wild.
    """

    def __init__(self, policy: PolicyData, strength: float, rng: np.random.Generator) -> None:
        spec = policy.spec
        self.view = view_of(spec)
        self.action_space = spaces.from_json(spec["action_space"])
        self.to_actions = ActionMap(self.action_space, spec["one_sided_actions"])
        self.controller = policy.build() if policy.arrays else None
        self.strength, self.rng = strength, rng

    def start(self, members: np.ndarray) -> None:
        shape = (len(members), self.to_actions.size)
        self.scale = self.strength * self.rng.uniform(size=shape) ** 2
        self.noise = self.rng.standard_normal(shape)
        self.repeater = Repeater(self.view.every)
        if self.controller:
            self.controller.start(members)

    def act(self, observations: Batch, lanes: np.ndarray) -> Batch:
        return self.repeater(self._decide, observations, lanes)

    def _decide(self, observations: Batch, lanes: np.ndarray) -> Batch:
        self.frames = reduce_frames(observations, self.view)
        self.outputs = np.zeros((len(lanes), self.to_actions.size), dtype=np.float32)
        if self.controller:
            self.outputs[:] = self.controller.outputs(self.frames, lanes)[:, : self.to_actions.size]
        lasting = SMOOTHING**self.view.every
        kick = np.sqrt(1 - lasting**2) * self.rng.standard_normal(self.outputs.shape)
        self.noise[lanes] = lasting * self.noise[lanes] + kick
        noise = (self.scale[lanes] * self.noise[lanes]).astype(np.float32)
        actions = self.to_actions(self.outputs + noise)
        if self.controller:
            self.controller.remember(actions, lanes)
        return actions

    def keep(self, _: Batch, actions: Batch, __: Step) -> dict[str, Any] | None:
        if not self.repeater.decided:
            return None
        flat = spaces.flatten(self.action_space, actions)
        return {"frames": self.frames, "actions": flat, "outputs": self.outputs}


def collect(
    env: EnvSettings, policy: PolicyData, strength: float, rules: Rules, seeds: np.ndarray
) -> dict[str, np.ndarray]:
    """One row for each decision, episode after episode, and the episodes' `lengths` in steps."""
    explorer = Explorer(policy, strength, seeding.generator(int(seeds[0]), "explore"))
    decisions = Recorder(explorer.keep)
    steps = Recorder(lambda _, __, step: {"rewards": np.nan_to_num(step.rewards)})

    def observe(*happened: Any) -> None:
        decisions(*happened)
        steps(*happened)

    lengths = play(env, explorer, seeds, rules=rules, observer=observe).lengths
    episodes = np.split(steps.steps()["rewards"], np.cumsum(lengths)[:-1])
    outlooks = np.concatenate([outlook(rewards)[:: explorer.view.every] for rewards in episodes])
    return decisions.steps() | {"outlooks": outlooks, "lengths": lengths}


def outlook(rewards: np.ndarray) -> np.ndarray:
    """For each step of an episode, a weighted mean of the rewards that are about to come."""
    total, weight = (
        np.convolve(values[::-1], OUTLOOK_WEIGHTS)[: len(rewards)][::-1]
        for values in (rewards, np.ones(len(rewards)))
    )
    return (total / weight).astype(np.float32)
