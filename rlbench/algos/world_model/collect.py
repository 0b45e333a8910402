"""Frames to learn from, played with smooth random actions or a controller plus such noise."""

from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step, View
from rlbench.envs.settings import EnvSettings
from rlbench.models.actions import ActionMap
from rlbench.models.frames import reduce_frames
from rlbench.models.policy import PolicyData
from rlbench.rollout.play import Rules, play
from rlbench.rollout.recorder import Recorder

SMOOTHING = 0.95  # the noise's correlation from one step to the next


class Explorer:
    """Adds Ornstein-Uhlenbeck noise to a controller's outputs, or to zeros if there is none.

    Each episode draws its own strength for each output, from calm to wild.
    """

    def __init__(self, policy: PolicyData, strength: float, rng: np.random.Generator) -> None:
        spec = policy.spec
        self.view = View(spec["frame_size"], spec["grey"])
        self.action_space = spaces.from_json(spec["action_space"])
        self.to_actions = ActionMap(self.action_space, spec["one_sided_actions"])
        self.controller = policy.build() if policy.arrays else None
        self.strength, self.rng = strength, rng

    def start(self, members: np.ndarray) -> None:
        shape = (len(members), self.to_actions.size)
        self.scale = self.strength * self.rng.uniform(size=shape) ** 2
        self.noise = self.rng.standard_normal(shape)
        if self.controller:
            self.controller.start(members)

    def act(self, observations: Batch, lanes: np.ndarray) -> Batch:
        self.frames = reduce_frames(observations, self.view)
        self.outputs = np.zeros((len(lanes), self.to_actions.size), dtype=np.float32)
        if self.controller:
            self.outputs[:] = self.controller.outputs(self.frames, lanes)[:, : self.to_actions.size]
        kick = np.sqrt(1 - SMOOTHING**2) * self.rng.standard_normal(self.outputs.shape)
        self.noise[lanes] = SMOOTHING * self.noise[lanes] + kick
        noise = (self.scale[lanes] * self.noise[lanes]).astype(np.float32)
        actions = self.to_actions(self.outputs + noise)
        if self.controller:
            self.controller.remember(actions, lanes)
        return actions

    def keep(self, _: Batch, actions: Batch, __: Step) -> dict[str, Any]:
        flat = spaces.flatten(self.action_space, actions)
        return {"frames": self.frames, "actions": flat, "outputs": self.outputs}


def collect(
    env: EnvSettings, policy: PolicyData, strength: float, rules: Rules, seeds: np.ndarray
) -> dict[str, np.ndarray]:
    """Frames, actions and the controller's own outputs, episode after episode, and `lengths`."""
    explorer = Explorer(policy, strength, seeding.generator(int(seeds[0]), "explore"))
    recorder = Recorder(explorer.keep)
    episodes = play(env, explorer, seeds, rules=rules, observer=recorder)
    return recorder.steps() | {"lengths": episodes.lengths}
