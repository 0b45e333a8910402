"""The policies and the `model` group of format 1."""

from typing import Any

import numpy as np
from gymnasium import Space

from rlbench.algos.gradient.inputs import InputLayout
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import PolicyData
from rlbench.runs.migrate.tree import Tree, add_keys

LEAST_VARIANCE = 1e-4  # Format 1 scaled its inputs as if none had less.


def upgrade_config(config: Tree) -> None:
    if config["model"]["name"] == "cnn":
        add_keys(config["model"], kernels=None, strides=None)
    if config["model"]["name"] == "torch":  # Every learner's flat vectors held the frozen ones too.
        add_keys(config["model"], search_frozen=True)
    if config["model"]["name"] in ("world_model", "world_model_full"):
        add_keys(
            config["model"],
            action_repeat=1,
            reward_weight=0.0,
            slow_weight=0.0,
            initial_biases=None,
            output_directions=None,
            ignore_still_pixels=False,
            weigh_pixels_alike=False,
            dream=False,
            temperature=1.0,
            dream_generations=40,
            dream_length=None,
            exploration_smoothing=0.95,
            whiten_search=False,
        )


def upgrade(stored: PolicyData) -> PolicyData:
    spec = dict(stored.spec)
    if spec["kind"] == "world_model":
        add_keys(spec, action_repeat=1)
    return PolicyData(spec, stored.arrays)


def upgrade_moments(stored: tuple[Any, ...], space: Space[Any]) -> tuple[Any, ...]:
    """Return an algorithm's statistics of observations, so that they scale the inputs as they did.

    Evolution kept them of all flat inputs. Gradient learners left out the pixels, and gave those to
    the network as they were.
    """
    layout = InputLayout(space)
    samples, stored_mean, stored_variance = stored[:3]
    covered = layout.numbers if len(stored_mean) < layout.size else slice(None)
    mean = np.zeros(layout.size)
    mean[covered] = stored_mean
    variance = np.ones(layout.size)
    variance[covered] = np.maximum(stored_variance, LEAST_VARIANCE)

    numbers = layout.features.numbers
    black_and_white = np.tile([0.0, 0.0, 1.0], len(layout.features.pictures))
    mean = np.r_[mean[numbers], black_and_white]
    variance = np.r_[variance[numbers], np.zeros_like(black_and_white)]
    return tuple(Moments(samples, mean, variance))
