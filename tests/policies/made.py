"""Policies with random weights, which cost no training."""

from pathlib import Path

import gymnasium
import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.policies import architecture, storage
from rlbench.policies.policy import PolicyData


class Sampled(gymnasium.Env):
    """Shows samples of any space, and perhaps masks that forbid half of the choices."""

    def __init__(self, sees, does, masks=False):
        self.observation_space, self.action_space, self.masks = sees, does, masks

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.left = 12
        return self.observation_space.sample(), self.info()

    def step(self, action):
        assert self.action_space.contains(action)
        assert not self.masks or self.mask[action - self.action_space.start]
        self.left -= 1
        return self.observation_space.sample(), 0.0, not self.left, False, self.info()

    def info(self):
        if not self.masks:
            return {}
        self.mask = np.int8(self.np_random.permutation(self.action_space.n) % 2)
        return {"action_mask": self.mask}


def made(env, network=None, more_outputs=0, spread=0.5, **spec):
    """By default a linear one. `network` overrides keys of its description."""
    inputs, outputs = architecture.sizes(EnvInfo(env.observation_space, env.action_space, None))
    layers = architecture.dense("mlp", inputs, outputs + more_outputs, []).network | (network or {})
    if layers["type"] in ("mlp", "rnn"):
        size = architecture.Architecture(layers).size()
    else:
        from rlbench.policies.torch_network import ModuleArchitecture

        size = ModuleArchitecture(layers).size()
    spec = {
        "kind": "network",
        "network": layers,
        "observation_space": spaces.to_json(env.observation_space),
        "action_space": spaces.to_json(env.action_space),
        "one_sided_actions": [],
        **spec,
    }
    parameters = np.random.default_rng(0).normal(0, spread, (1, size)).astype(np.float32)
    return PolicyData(spec, {"parameters": parameters})


def saved(data):
    Path("made.safetensors").write_bytes(storage.encode(data))
    return "made.safetensors"
