"""Trying an exported graph against its policy, since tracing can miss what a module does."""

import functools
import operator
from typing import Any

import numpy as np
import onnxruntime
from gymnasium import Space

from rlbench import seeding
from rlbench.envs import contract, spaces
from rlbench.errors import InputError
from rlbench.policies.export.spaces import leaves
from rlbench.policies.policy import PolicyData

LANES, STEPS = 5, 8
TOLERANCE = 1e-3
# Invented observations are no fair test of rounding, and a near tie can flip a choice.
MAX_SHARE_WRONG = 0.1


def open_graph(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def check(content: bytes, data: PolicyData) -> Any:
    """Refuse a graph that does not act as the policy does. Returns onnxruntime's session."""
    space, policy = spaces.from_json(data.spec["observation_space"]), data.build()
    choices = spaces.choices(spaces.from_json(data.spec["action_space"]))
    try:
        session = open_graph(content)
    except Exception as error:
        raise InputError(f"onnxruntime cannot run this policy's graph: {error!s:.300}") from None
    inputs, paths = session.get_inputs(), [path for path, _ in leaves(space)]
    state = [np.zeros((LANES, own.shape[1]), np.float32) for own in inputs[len(paths) :]]
    lanes, wrong, rng = np.arange(LANES), [], seeding.generator(0, "export")
    policy.start(np.zeros(LANES, dtype=np.int64))
    space.seed(0)
    for _ in range(STEPS):
        seen = [_invent(space, rng) for _ in lanes]
        masks = [contract.action_mask(observation, {}) for observation in seen]
        allowed = [m if m is not None and len(m) == choices else [True] * choices for m in masks]
        policy.allowed = np.array(allowed) if choices else None
        batch = spaces.stack(space, seen)
        parts = [functools.reduce(operator.getitem, path, batch) for path in paths]
        feed = {i.name: np.float32(x) for i, x in zip(inputs, parts + state, strict=True)}
        actions, *state = session.run(None, feed)
        expected = policy.act(batch, lanes).actions
        wrong.append(~np.isclose(actions, expected, TOLERANCE, TOLERANCE, equal_nan=True))
    if (share := np.reshape(wrong, (LANES * STEPS, -1)).any(axis=1).mean()) > MAX_SHARE_WRONG:
        raise InputError(
            f"The graph differs from the policy in {share:.0%} of trial actions, so it was not "
            "written. A module must not draw random numbers, or change from call to call."
        )
    return session


def _invent(space: Space[Any], rng: np.random.Generator) -> Any:
    """A sample, but with moderate floats: a Box's bounds may be vast."""
    if spaces.is_picture(space):  # resized noise has pixels that lie halfway, and round either way
        return np.full(space.shape or (), rng.integers(256), np.uint8)

    def tamed(value: Any) -> Any:
        if np.asarray(value).dtype.kind != "f":
            return value
        return np.where(abs(value) > 100, rng.normal(size=np.shape(value)), value)

    return spaces.map_batch(tamed, space.sample())
