"""A policy's network as one torch module, for the user's own algorithm to train."""

import numpy as np
import torch
from torch import nn

from rlbench.algos.gradient.modules import Elman, Perceptron, uniform
from rlbench.policies.specs import NetworkSpec
from rlbench.policies.torch_network import POLICY_SEED, build_trainable


def to_module(spec: NetworkSpec, vector: np.ndarray) -> nn.Module:
    """Return a network as a module with these parameters."""
    draw = uniform(np.random.default_rng(0))  # Its weights are replaced at once.
    widths = [spec["inputs"], *spec.get("hidden", ()), spec["outputs"]]
    module: nn.Module
    if spec["type"] == "mlp":
        module = Perceptron(widths, spec["activation"], draw)
    elif spec["type"] == "rnn":
        module = Elman(widths, draw)
    else:
        module = build_trainable(spec, POLICY_SEED)
    nn.utils.vector_to_parameters(torch.tensor(vector, dtype=torch.float32), module.parameters())
    return module


def to_vector(module: nn.Module) -> np.ndarray:
    """Return a module's parameters in the order in which a policy holds them."""
    return nn.utils.parameters_to_vector(module.parameters()).numpy(force=True)
