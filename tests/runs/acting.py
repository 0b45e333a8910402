"""What a stored policy does on a few fixed observations, to compare one release with another."""

import json
from pathlib import Path

import numpy as np
import safetensors
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import rlbench
from rlbench.envs import spaces

STEPS = 3


def observation(space, rng):
    if isinstance(space, Dict):
        return {key: observation(part, rng) for key, part in space.items()}
    if isinstance(space, Discrete | MultiDiscrete):
        return space.start + rng.integers(space.n if isinstance(space, Discrete) else space.nvec)
    if isinstance(space, Box) and space.dtype.kind == "f":
        return rng.uniform(space.low.clip(-1, 1), space.high.clip(-1, 1)).astype(space.dtype)
    return rng.integers(256 if space.dtype == np.uint8 else 2, size=space.shape).astype(space.dtype)


def actions_of(run):
    with safetensors.safe_open(Path(run, "policy.safetensors"), "numpy") as file:
        spec = json.loads(file.metadata()["rlbench"])["policy"]
    space = spaces.from_json(spec["observation_space"])
    policy, rng, numbers = rlbench.load_policy(run, trust=True), np.random.default_rng(0), []
    for _ in range(STEPS):
        action = policy.act(observation(space, rng))
        parts = (
            [*action.values(), *policy.messages.values()] if spec["kind"] == "team" else [action]
        )
        numbers += [round(float(x), 6) for part in parts for x in np.ravel(part)]
    return numbers
