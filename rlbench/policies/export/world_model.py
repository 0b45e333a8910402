"""A `WorldModelPolicy` as a torch module, from raw frames on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.envs import spaces
from rlbench.envs.batch import View
from rlbench.policies.export.network import Layers
from rlbench.policies.export.spaces import Flatten, ToActions, masked
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import load_weights, seeded
from rlbench.policies.world_model import frames
from rlbench.policies.world_model.mdn_rnn import MDNRNN
from rlbench.policies.world_model.policy import WorldModelPolicy
from rlbench.policies.world_model.vae import VAE


class ReduceFrames(nn.Module):
    """`frames.reduce_frames`, in the same order of operations, so that pixels round alike."""

    def __init__(self, shape: tuple[int, ...], view: View) -> None:
        super().__init__()
        height, width, depth = self.shape = (*shape, 1)[:3]
        self.down = torch.tensor(frames.averaging(height, view.size))
        self.across = torch.tensor(frames.averaging(width, view.size).T)
        self.greys = (spaces.LUMA.tolist() if depth == 3 else [1 / depth] * depth) * view.grey

    def forward(self, pixels: Tensor) -> Tensor:
        planes = self.down @ pixels.reshape(-1, *self.shape).permute(0, 3, 1, 2) @ self.across
        if self.greys:
            first, *others = (planes[:, i : i + 1] * grey for i, grey in enumerate(self.greys))
            planes = sum(others, first)
        return (planes + 0.5).floor().permute(0, 2, 3, 1)


class WorldModelActor(nn.Module):
    """Its state is h and c, and if it repeats actions, its last outputs and their age in steps."""

    def __init__(self, data: PolicyData) -> None:
        super().__init__()
        spec: Any = data.spec
        policy: WorldModelPolicy = data.build()
        self.reduce = ReduceFrames(tuple(spec["observation_space"]["shape"]), policy.view)
        with seeded(0):
            self.vision = VAE(spec)
            self.memory = MDNRNN(spec) if spec["memory"] else None
        del self.vision.decoder, self.vision.log_variance
        load_weights(self.vision, data.arrays, "vision.")
        if self.memory:
            load_weights(self.memory, data.arrays, "memory.")
        self.feature_mean = torch.tensor(policy.feature_mean)
        self.feature_scale = torch.tensor(policy.feature_scale)
        self.controller = Layers.of(policy.controller)
        self.to_actions = ToActions(policy.to_actions, squash=True)
        self.flatten_actions = Flatten(policy.action_space)
        self.input_types = [np.float32]
        self.units = spec["memory"]
        self.every = spec["action_repeat"]
        self.state_size = 2 * self.units + (policy.to_actions.size + 1) * (self.every > 1)

    def forward(
        self, parts: Sequence[Tensor], action_mask: Tensor | None = None, state: Any = None
    ) -> tuple[Tensor, Tensor | None]:
        features = z = self.vision.encode(self.reduce(parts[0]))
        if self.units:
            h, c = state[:, : 2 * self.units].chunk(2, dim=1)
            features = torch.cat([z, h], dim=1)
        outputs, _ = self.controller((features - self.feature_mean) * self.feature_scale)
        actions = self.to_actions(masked(outputs, action_mask))
        recurred = self._recur(z, actions, h, c) if self.units else []
        if self.every == 1:
            return actions, torch.cat(recurred, dim=1) if recurred else None
        # A graph cannot skip a step for some rows, so it decides for all and keeps what is due.
        age = state[:, -1:]
        kept = torch.where(age == 0, torch.cat([*recurred, outputs], dim=1), state[:, :-1])
        age = torch.where(age + 1 < self.every, age + 1, 0.0)
        actions = self.to_actions(masked(kept[:, 2 * self.units :], action_mask))
        return actions, torch.cat([kept, age], dim=1)

    def _recur(self, z: Tensor, actions: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
        memory: Any = self.memory
        inputs = torch.cat([z, self.flatten_actions(actions.float())], dim=1)
        inputs = (inputs - memory.input_mean) * memory.input_scale
        lstm = memory.lstm
        gates = nn.functional.linear(inputs, lstm.weight_ih_l0, lstm.bias_ih_l0)
        gates = gates + nn.functional.linear(h, lstm.weight_hh_l0, lstm.bias_hh_l0)
        write, keep, candidate, show = gates.chunk(4, dim=1)
        c = keep.sigmoid() * c + write.sigmoid() * candidate.tanh()
        return [show.sigmoid() * c.tanh(), c]
