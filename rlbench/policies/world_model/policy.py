"""Acting with a world model (Ha and Schmidhuber 2018): frame -> z, (z, h) -> action, h updated."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, View
from rlbench.envs.native.seats import Seats
from rlbench.policies.actions import ActionMap
from rlbench.policies.fused import FusedPolicy, Window
from rlbench.policies.mlp import MLP
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.world_model import fused
from rlbench.policies.world_model.frames import reduce_frames
from rlbench.policies.world_model.layers import Arrays, DenseEncoder, Memory
from rlbench.policies.world_model.repeat import Repeater


def view_of(spec: Any) -> View:
    """Return the frames that a world model looks at."""
    return View(spec["frame_size"], spec["grey"], spec["action_repeat"])


class WorldModelPolicy(Policy):
    """Vision, memory and a population of controllers, whose inputs have a fixed scale."""

    view: View

    def __init__(self, data: PolicyData) -> None:
        spec: Any = data.spec
        arrays = data.arrays
        self.view = view_of(spec)
        self.action_space = spaces.from_json(spec["action_space"])
        self.to_actions = ActionMap(self.action_space, spec["one_sided_actions"])
        self.latent = spec["latent"]
        self.encode = build_encoder(spec, arrays)
        self.lstm = Memory(arrays) if spec["memory"] else None
        self.feature_mean = arrays["feature_mean"]
        self.feature_scale = arrays["feature_scale"]
        self.controller = MLP(spec["controller"], arrays)
        self.fusable = spec["vision"] == "dense" and isinstance(self.action_space, Box)

    def start(self, members: np.ndarray) -> None:
        self.repeater = Repeater(self.view.every, len(members))
        self.controller.start(members)
        self.preferences = np.zeros((len(members), spaces.choices(self.action_space)), np.float32)
        if self.lstm:
            self.lstm.start(len(members))

    def restart(self, lanes: np.ndarray) -> None:
        self.repeater.restart(lanes)
        if self.lstm:
            self.lstm.h[lanes] = self.lstm.c[lanes] = 0

    def outputs(self, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        """Return the controllers' outputs for raw frames."""
        codes = self.encode(reduce_frames(observations, self.view))
        return self.control(codes[:, : self.latent], lanes)

    def control(self, z: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the controllers' outputs for the codes of frames."""
        self.z = z
        features = np.concatenate([self.z, self.lstm.h[lanes]], 1) if self.lstm else self.z
        return self.controller((features - self.feature_mean) * self.feature_scale, lanes)

    def recur(self, actions: Batch, lanes: np.ndarray) -> None:
        """Advance the memory by the last codes and these actions."""
        if self.lstm:
            self.lstm.step(self.z, spaces.flatten(self.action_space, actions), lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        actions = self.repeater(self._decide, observations, lanes)
        if self.allowed is not None:  # A choice that is being repeated may have become forbidden.
            actions = self.to_actions(self.masked(self.preferences[lanes], lanes))
        return Decision(actions)

    def fuse(self, seats: Seats, window: Window, first: np.ndarray) -> FusedPolicy:
        parts = fused.Parts(
            every=self.view.every,
            encoder=cast(DenseEncoder, self.encode),
            lstm=self.lstm,
            feature_mean=self.feature_mean,
            feature_scale=self.feature_scale,
            controller=self.controller,
            to_actions=self.to_actions,
        )
        return fused.fuse(parts, seats, window)

    def _decide(self, observations: Batch, lanes: np.ndarray) -> Batch:
        outputs = self.outputs(observations, lanes)
        if choices := self.preferences.shape[1]:
            self.preferences[lanes] = outputs[:, :choices]
        actions = self.to_actions(self.masked(outputs, lanes))
        self.recur(actions, lanes)
        return actions


def build_encoder(spec: WorldModelSpec, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """Return a call from reduced frames to their codes' means, perhaps with spare columns."""
    if spec["vision"] == "conv":
        # Only this encoder needs torch, which takes seconds to import.
        from rlbench.policies.world_model.vae import conv_encoder

        return conv_encoder(spec, arrays)
    return DenseEncoder(spec, arrays)
