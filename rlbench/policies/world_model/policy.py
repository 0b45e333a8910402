"""Acting with a world model (Ha and Schmidhuber 2018): frame -> z, (z, h) -> action, h updated.

Only the controller differs between members, so all lanes share each pass through the encoder and
the LSTM. The arrays are the torch modules' own, under `vision.` and `memory.`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, View
from rlbench.kernels import simd
from rlbench.kernels.dense import Dense
from rlbench.kernels.jit import kernel
from rlbench.policies.actions import ActionMap
from rlbench.policies.mlp import MLP
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.world_model.frames import reduce_frames
from rlbench.policies.world_model.repeat import Repeater

Arrays = dict[str, np.ndarray]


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

    def _decide(self, observations: Batch, lanes: np.ndarray) -> Batch:
        outputs = self.outputs(observations, lanes)
        if choices := self.preferences.shape[1]:
            self.preferences[lanes] = outputs[:, :choices]
        actions = self.to_actions(self.masked(outputs, lanes))
        self.recur(actions, lanes)
        return actions


def shared_layer(
    weight: np.ndarray,
    bias: np.ndarray,
    activation: str = "identity",
    mean: np.ndarray | None = None,
    scale: np.ndarray | None = None,
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a torch linear layer, with (x - mean) * scale of its first inputs folded in."""
    weight = weight.T.astype(float)
    if mean is not None and scale is not None:
        weight[: len(scale)] *= scale[:, None]
        bias = bias - (mean[:, None] * weight[: len(mean)]).sum(axis=0)
    layer = Dense(np.vstack([weight, bias])[None], activation)
    return lambda inputs: layer(inputs, np.zeros(len(inputs), dtype=np.int64))


def build_encoder(spec: WorldModelSpec, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """Return a call from reduced frames to their codes' means, perhaps with spare columns."""
    if spec["vision"] == "conv":
        # Only this encoder needs torch, which takes seconds to import.
        from rlbench.policies.world_model.vae import conv_encoder

        return conv_encoder(spec, arrays)
    first = shared_layer(
        arrays["vision.encoder.0.weight"],
        arrays["vision.encoder.0.bias"],
        "relu",
        arrays["vision.pixel_mean"],
        arrays["vision.pixel_scale"],
    )
    second = shared_layer(arrays["vision.mean.weight"], arrays["vision.mean.bias"])
    return lambda frames: second(first(frames.reshape(len(frames), -1).astype(np.float32)))


class Memory:
    """The MDN-RNN's LSTM, whose size is a multiple of the vector width."""

    def __init__(self, arrays: Arrays) -> None:
        lstm = {name: arrays[f"memory.lstm.{name}_l0"] for name in _LSTM_ARRAYS}
        self.size = lstm["weight_hh"].shape[1]
        self.gates = shared_layer(
            np.hstack([lstm["weight_ih"], lstm["weight_hh"]]),
            lstm["bias_ih"] + lstm["bias_hh"],
            mean=arrays["memory.input_mean"],
            scale=arrays["memory.input_scale"],
        )

    def start(self, lanes: int) -> None:
        self.h, self.c = np.zeros((2, lanes, self.size), dtype=np.float32)

    def step(self, z: np.ndarray, actions: np.ndarray, lanes: np.ndarray) -> None:
        gates = self.gates(np.concatenate([z, actions, self.h[lanes]], axis=1))
        _update_cells(gates, lanes, self.h, self.c)


_LSTM_ARRAYS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


@kernel
def _update_cells(gates: np.ndarray, lanes: np.ndarray, h: np.ndarray, c: np.ndarray) -> None:
    """`gates` is (rows, 4 x size), in torch's order: input, forget, candidate, output."""
    size = h.shape[1]
    for row, lane in enumerate(lanes):
        for unit in range(0, size, simd.WIDTH):
            gate = row * 4 * size + unit
            cell = lane * size + unit
            write = simd.sigmoid(simd.load(gates, gate))
            keep = simd.sigmoid(simd.load(gates, gate + size))
            value = keep * simd.load(c, cell) + write * simd.tanh(simd.load(gates, gate + 2 * size))
            simd.store(c, cell, value)
            simd.store(h, cell, simd.sigmoid(simd.load(gates, gate + 3 * size)) * simd.tanh(value))
