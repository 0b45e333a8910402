"""The single agents of format 1 that learn from replay. `drivers` has passed over their states."""

from typing import Any

import numpy as np
from gymnasium.spaces import flatdim

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.algos.off_policy.replay import frames
from rlbench.runs.migrate.policies import upgrade_moments
from rlbench.runs.migrate.tree import Tree, add_keys

FAMILIES = ("ddpg", "td3", "sac", "dqn")


def upgrade_config(config: Tree) -> None:
    algo = config["algo"]
    if algo["family"] not in FAMILIES:
        return
    add_keys(algo, her_keep_idle=1.0, hold_updates=0, learner=None, compiled=True)
    add_keys(algo, scale_rewards=False)
    algo.pop("pixels_as_bytes", None)
    if algo["family"] == "ddpg":  # With twin critics it is today's TD3, whose noise it had too.
        if algo.pop("twin_critics", False):
            algo |= {"family": "td3", "target_noise_clip": 0.5}
        else:
            algo.pop("target_noise", None)
    if algo["family"] != "dqn":
        add_keys(algo, drift=0.0)
    if algo["family"] in ("ddpg", "td3"):
        add_keys(algo, action_l2=0.0, saturation_cost=0.0, actor_rate_factor=1.0)
        add_keys(algo, critic="scalar", atoms=51, value_min=None, value_max=None)


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    algo = config["algo"]
    if algo["family"] not in FAMILIES:
        return state
    trainers = state["workers"] if "workers" in state else [state["trainer"]]
    for holder in [state, *trainers]:
        if holder and "learner" in holder:
            holder["learner"] = _learner(holder["learner"], setup, algo)
        if holder and "replay" in holder:
            _cut_frames(holder["replay"]["arrays"], InputLayout(setup.info.observation_space))
    return state


def _learner(state: Tree, setup: Setup, algo: Tree) -> Tree:
    stored = state["statistics"]
    steps = int(stored["moments"][0])
    warm = steps >= max(algo["warmup_steps"], 1)
    statistics = {
        "steps": steps,
        "moments": upgrade_moments(stored["moments"], setup.info.observation_space),
        "rewards": {},
        "raw_support": _support(stored["ranges"], algo) if warm else None,
    }
    return state | {"statistics": statistics, "buffers": None, "critics_own": [], "reported": {}}


def _support(ranges: Any, algo: Tree) -> tuple[float, float]:
    """Return the support that format 1 derived from the warm-up's rewards and values."""
    (worst, best), (low, high) = ranges
    span = max(high - low, 0.5 * max(abs(low), abs(high)), 1.0)
    low = max(low - 0.25 * span, 0.0 if worst >= 0 else -np.inf)
    high = 0.0 if best <= 0 and worst < 0 else high + span
    if worst >= 0:
        high = max(high, min(best / max(1 - algo["gamma"], 0.001), 10 * high))
    given_low = algo.get("value_min")
    given_high = algo.get("value_max")
    if given_high is not None:
        low = min(low, given_high - span)
    if given_low is not None:
        low = given_low
    return float(low), float(max(high, low + span) if given_high is None else given_high)


def _cut_frames(columns: Tree, layout: InputLayout) -> None:
    """With `pixels_as_bytes` false, a replay held pixels as floats among its other inputs."""
    if not columns or columns["inputs"].shape[1] == len(layout.numbers):
        return
    images = [part.space for part in layout.parts if part.is_image]
    whites = np.repeat(
        [255 if own.dtype == np.uint8 else 1 for own in images], [*map(flatdim, images)]
    )
    known: dict[bytes, bytes] = {}
    for name, frames_name in zip(("inputs", "next_inputs"), frames.NAMES, strict=True):
        pixels = (columns[name][:, layout.pixels] * whites).round().astype(np.uint8)
        columns[frames_name] = frames.cut(pixels, layout.frame_sizes, known)
        columns[name] = columns[name][:, layout.numbers]
    columns |= frames.packed(columns)
