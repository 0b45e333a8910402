"""What both topologies share: how a round is divided among actors, and how it is reported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.settings import Schedule
from rlbench.rollout.evaluate import task_label


def actors_seeds(
    context: Context, schedule: Schedule, number: int
) -> Sequence[tuple[str, np.ndarray]]:
    """The label and the episode seeds of each actor's task in a round."""
    seed, size = context.setup.seed, schedule.episodes_per_actor or context.workers.lanes_per_task
    seeds = seeding.training_seeds(seed, "round", number, schedule.episodes)
    parts = np.split(seeds, range(size, len(seeds), size))
    return [(task_label(f"round {number + 1}", i, part), part) for i, part in enumerate(parts)]


def prefixed(metrics: dict[str, float]) -> dict[str, Any]:
    return {f"train/{name}": value for name, value in metrics.items()}
