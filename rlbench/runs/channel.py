"""What a team's messages are worth: its scores with the channel spoilt, and what they carry."""

from typing import Any

import numpy as np
from gymnasium.spaces import flatdim

from rlbench.envs.batch import EnvFactory, EnvInfo
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import summarise
from rlbench.rollout.evaluate import RolloutWorkers

# The measures of the messages look at no more episodes, or numbers in all their observations.
MAX_EPISODES = 256
MAX_NUMBERS = 10_000_000


def speaks(policy: PolicyData) -> bool:
    """Return whether a policy is a team that sends messages."""
    return bool(policy.spec["kind"] == "team" and policy.spec["team"]["message"] != "none")


def examine(
    policy: PolicyData, workers: RolloutWorkers, info: EnvInfo, seeds: np.ndarray, result: Any
) -> dict[str, Any]:
    """Return a team's scores with its channel spoilt, and the measures of its messages.

    `result` is the summary of its own episodes on these seeds.
    """
    scores = {"intact": result}
    for fault in ("muted", "shuffled"):
        tampered = PolicyData(policy.spec | {"channel": fault}, policy.arrays)
        scores[fault] = summarise(workers.score(fault, tampered, seeds))
    found = {"channel": {name: own["return_mean"] for name, own in scores.items()}}
    if "success_rate" in result:
        found["channel_success"] = {name: own["success_rate"] for name, own in scores.items()}

    steps = max(MAX_NUMBERS // flatdim(info.observation_space), 2)
    few = seeds[: np.clip(steps // (info.max_steps or 1000), 1, MAX_EPISODES)]
    length = min(steps // len(few), info.episode_bound)
    call = ("Measuring the messages", (workers.env, policy, few, length))
    [found["messages"]] = workers.launcher.map(_measure, [call])
    return found


def _measure(env: EnvFactory, policy: PolicyData, seeds: np.ndarray, steps: int) -> Any:
    from rlbench.rollout.conversation import measure  # SciPy is slow to import.

    return measure(env, policy.build(), seeds, steps)
