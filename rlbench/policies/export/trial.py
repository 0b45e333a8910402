"""Trying an exported graph against its policy, since tracing can miss what a module does."""

from typing import Any

import numpy as np
import onnxruntime
from gymnasium import Space
from gymnasium.spaces import Box, flatdim

from rlbench import seeding
from rlbench.envs import contract, masks, spaces
from rlbench.envs.batch import Batch
from rlbench.errors import InputError
from rlbench.policies.actions import ActionMap
from rlbench.policies.episode_noise import EpisodeNoise
from rlbench.policies.export.spaces import find_mask
from rlbench.policies.normaliser import inverse
from rlbench.policies.policy import PolicyData

LANES = 32
STEPS = 8
ROUNDING = 1e-3  # The graph's outputs may be off by this share of the largest,
LEAST_ROUNDING = 1e-6  # and by this much in any case.
TANH_ROUNDING = 1e-6  # of half an action's range. No error in the outputs explains it near a bound.
TYPES: dict[str, type] = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class Witness(ActionMap):
    """An `ActionMap` that keeps its last outputs, to say what rounding could have made of them."""

    def __init__(self, original: ActionMap) -> None:
        vars(self).update(vars(original))
        self.original = original

    def __call__(self, outputs: np.ndarray, squash: bool = True) -> np.ndarray:
        self.outputs = outputs[:, : self.size].astype(float)
        self.squash = squash
        return self.original(outputs, squash)

    def explains(self, actions: np.ndarray) -> np.ndarray:
        """Return for each row whether outputs within rounding of the last ones give this action."""
        largest = abs(self.outputs[np.isfinite(self.outputs)]).max(initial=0)
        error = ROUNDING * largest + LEAST_ROUNDING
        if spaces.choices(self.space):
            favoured = self.outputs + error * spaces.flatten(self.space, actions)
            possible = self.original(favoured) == actions
        else:
            low = self.original(self.outputs - error, self.squash)
            high = self.original(self.outputs + error, self.squash)
            if (
                actions.dtype.kind == "f"
            ):  # The action has a last digit of its own, as has the tanh.
                _, reach, _, _ = self.ranges
                slack = TANH_ROUNDING * reach.reshape(actions.shape[1:])
                low = low - 2 * abs(np.spacing(low)) - slack
                high = high + 2 * abs(np.spacing(high)) + slack
            possible = ((low <= actions) & (actions <= high)) | (np.isnan(low) & np.isnan(actions))
        rows: np.ndarray = possible.reshape(len(actions), -1).all(axis=1)
        return rows


def check(content: bytes, data: PolicyData) -> onnxruntime.InferenceSession:
    """Refuse a graph that does not act as the policy does, or return its session."""
    session = _open(content)
    space = spaces.from_json(data.spec["observation_space"])
    paths = [path for path, _ in spaces.leaves(space)]
    observed = session.get_inputs()[: len(paths)]
    further = {port.name: port for port in session.get_inputs()[len(paths) :]}
    types = [TYPES[port.type] for port in observed]

    policy = data.build()
    witness = policy.to_actions = Witness(policy.to_actions)
    lanes = np.arange(LANES)
    policy.start(np.zeros_like(lanes))
    policy.seed_lanes(lanes, lanes)
    noise = EpisodeNoise(LANES, (witness.size,))
    noise.seed(lanes, lanes)
    rng = seeding.generator(0, "export")
    space.seed(0)

    feed = {name: np.zeros((LANES, port.shape[1]), np.float32) for name, port in further.items()}
    wrong = 0
    for _ in range(STEPS):
        batch = _invent(space, data, types, rng)
        for port, path, dtype in zip(observed, paths, types, strict=True):
            feed[port.name] = spaces.part_at(batch, path).astype(dtype)
        if "noise" in further:
            feed["noise"] = noise(lanes)
        if "action_mask" in further:
            policy.allowed = rng.random((LANES, witness.size)) < 0.5
            policy.allowed[lanes, rng.integers(witness.size, size=LANES)] = True
            feed["action_mask"] = policy.allowed.astype(np.float32)
        elif find_mask(space, spaces.choices(witness.space)):
            policy.allowed = _masks_in(batch, witness.space)
        actions, *next_state = session.run(None, feed)
        if next_state:
            feed["state"] = next_state[0]
        policy.act(batch, lanes)
        wrong += int(np.count_nonzero(~witness.explains(actions)))
    if wrong:
        raise InputError(
            f"The graph differs from the policy in {wrong} of {LANES * STEPS} trial actions, so it "
            "was not written. A module must not draw random numbers, or change from call to call."
        )
    return session


def _open(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"onnxruntime cannot run this policy's graph: {error!s:.300}") from None


def _invent(
    space: Space[Any], data: PolicyData, types: list[type], rng: np.random.Generator
) -> Batch:
    """Return samples of a space, whose numbers are like those that the policy has seen.

    The numbers have no more digits than the graph's inputs, which are of these `types`.
    """
    batch = spaces.stack(space, [space.sample() for _ in range(LANES)])
    if data.spec["kind"] == "world_model":  # Resized noise has pixels that round either way.
        batch.reshape(LANES, -1)[:] = rng.integers(256, size=(LANES, 1))
        return batch
    mean = data.arrays.get("input_mean", np.zeros(flatdim(space)))
    deviation = inverse(data.arrays.get("input_scale", np.ones(flatdim(space))))
    for (path, leaf, own), dtype in zip(spaces.columns(space), types, strict=True):
        if isinstance(leaf, Box) and leaf.dtype.itemsize > 1:
            drawn = rng.normal(mean[own], deviation[own], (LANES, flatdim(leaf)))
            numbers: np.ndarray = drawn.astype(dtype).reshape(LANES, *leaf.shape)
            spaces.part_at(batch, path)[:] = numbers.clip(leaf.low, leaf.high)
    return batch


def _masks_in(batch: Batch, action_space: Space[Any]) -> np.ndarray:
    """Return what the masks in a batch of Dict observations allow."""
    allowed = np.ones((LANES, spaces.choices(action_space)), bool)
    for lane in range(LANES):
        mask = masks.choose(action_space, contract.given_masks(spaces.take(batch, lane), {}))
        if mask is not None:
            allowed[lane] = mask
    return allowed
