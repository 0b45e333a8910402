"""Episodes of a team, cut into sequences for the replay.

A sequence of L steps holds L + 1 of each part of a team's batch, and L each of `actions`,
`symbols`, `rewards` and `valid`, which is false for padding.
"""

from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.envs.batch import Batch, Step
from rlbench.envs.settings import EnvSettings
from rlbench.policies.policy import PolicyData
from rlbench.rollout.play import Episodes, Rules, play
from rlbench.rollout.recorder import Recorder


class Packing(NamedTuple):
    length: int  # steps per sequence
    own_share: float  # of an agent's reward; the rest is the others' mean
    rules: Rules


def collect(
    env: EnvSettings, data: PolicyData, epsilon: float, packing: Packing, seeds: np.ndarray
) -> tuple[dict[str, np.ndarray] | None, Episodes]:
    """The sequences of the episodes that stayed finite, if any did, and a summary of all."""
    policy = data.build()
    policy.explore(epsilon, seeding.generator(int(seeds[0]), "explore"))

    def keep(seen: Batch, actions: np.ndarray, step: Step) -> dict[str, Any]:
        chosen = {"actions": actions, "symbols": policy.symbols}
        return {"seen": seen, "next": step.observations, "rewards": step.agent_rewards, **chosen}

    recorder = Recorder(keep)
    episodes = play(env, policy, seeds, rules=packing.rules, observer=recorder)
    valid = np.isfinite(episodes.returns)
    if not valid.any():
        return None, episodes
    return pack(recorder.steps(valid), episodes.lengths[valid], packing), episodes


def pack(steps: dict[str, Any], lengths: np.ndarray, packing: Packing) -> dict[str, np.ndarray]:
    """From one row per step, episode after episode."""
    ends = np.cumsum(lengths)
    spans = zip(ends - lengths, ends, strict=True)
    pieces = [(first, end) for start, end in spans for first in range(start, end, packing.length)]
    first, end = np.array(pieces).T
    rows = first[:, None] + np.arange(packing.length)
    valid, rows = rows < end[:, None], np.minimum(rows, end[:, None] - 1)
    seen = {
        name: np.concatenate([values[first, None], steps["next"][name][rows]], axis=1)
        for name, values in steps["seen"].items()
    }
    rewards = mix_rewards(steps["rewards"], steps["seen"]["acting"], packing.own_share)
    return seen | {
        "actions": steps["actions"][rows],
        "symbols": steps["symbols"][rows],
        "rewards": packing.rules.shape(rewards)[rows].astype(np.float32),
        "valid": valid,
    }


def mix_rewards(rewards: np.ndarray, acting: np.ndarray, own_share: float) -> np.ndarray:
    """Each agent's blend of its own reward and the mean of the others that acted."""
    counted, others = rewards * acting, acting.sum(axis=1, keepdims=True) - acting
    mean = (counted.sum(axis=1, keepdims=True) - counted) / np.maximum(others, 1)
    return np.where(others > 0, own_share * rewards + (1 - own_share) * mean, rewards)
