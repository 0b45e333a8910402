"""What a team's messages are worth: its scores with the channel spoilt, and what they carry."""

from typing import Any

import numpy as np
from gymnasium.spaces import flatdim

from rlbench.envs.batch import EnvFactory, EnvInfo
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import summarise
from rlbench.rollout.evaluate import RolloutWorkers

MAX_EPISODES, MAX_NUMBERS = 256, 10_000_000  # that the measures look at, in all observations


def speaks(policy: PolicyData) -> bool:
    return bool(policy.spec["kind"] == "team" and policy.spec["team"]["message"] != "none")


def examine(
    policy: PolicyData, workers: RolloutWorkers, info: EnvInfo, seeds: np.ndarray, result: Any
) -> dict[str, Any]:
    """`result` is the policy's own summary on these seeds."""
    scores = {"intact": result}
    for fault in ("muted", "shuffled"):
        tampered = PolicyData(policy.spec | {"channel": fault}, policy.arrays)
        scores[fault] = summarise(workers.score(fault, tampered, seeds))
    found = {"channel": {name: own["return_mean"] for name, own in scores.items()}}
    if "success_rate" in result:
        found["channel_success"] = {name: own["success_rate"] for name, own in scores.items()}

    steps = max(MAX_NUMBERS // flatdim(info.observation_space), 2)
    few = seeds[: np.clip(steps // (info.max_steps or 1000), 1, MAX_EPISODES)]
    call = ("Measuring the messages", (workers.env, policy, few, steps // len(few)))
    [found["messages"]] = workers.launcher.map(_measure, [call])
    return found


def _measure(env: EnvFactory, policy: PolicyData, seeds: np.ndarray, steps: int) -> Any:
    from rlbench.rollout.conversation import measure  # SciPy is slow to import.

    return measure(env, policy.build(), seeds, steps)
