"""What is known of episodes once they have ended, and the figures that are reported of them."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlbench.envs import spaces
from rlbench.policies.normaliser import Moments
from rlbench.rollout import info_totals


class Episodes(NamedTuple):
    """One entry per episode. An episode that met NaN or infinity has NaN returns."""

    returns: np.ndarray
    shaped_returns: np.ndarray
    lengths: np.ndarray
    success: np.ndarray  # 1, 0, or NaN where the environment does not say
    agent_returns: np.ndarray  # (episodes, agents); no columns with a single agent
    seen: Moments | None  # of the observations, if the policy has a normaliser
    counts: dict[str, np.ndarray] | None = None  # what else the task counts, such as cars passed
    masked: bool = False  # whether the environment has given action masks

    def take(self, rows: np.ndarray) -> "Episodes":
        *arrays, seen, counts, masked = self
        counted = counts and spaces.take(counts, rows)
        return Episodes._make([*spaces.take(tuple(arrays), rows), seen, counted, masked])

    @classmethod
    def join(cls, parts: Sequence[tuple[Any, ...]]) -> "Episodes":
        *arrays, seen, counts, masked = zip(*(cls(*part) for part in parts), strict=True)
        gathered = [Moments(*part) for part in seen if part is not None]
        moments = functools.reduce(Moments.merged, gathered) if gathered else None
        counted = _joined(counts, arrays[0]) if any(counts) else None
        return cls._make([*map(np.concatenate, arrays), moments, counted, any(masked)])


def _joined(
    counts: Sequence[dict[str, np.ndarray] | None], returns: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """Join the counts of several parts, with zeros for what a part has not counted."""
    shapes = {name: count.shape[1:] for part in counts for name, count in (part or {}).items()}
    joined = {}
    for name, shape in shapes.items():
        columns = [
            part[name] if part and name in part else np.zeros((len(own), *shape))
            for part, own in zip(counts, returns, strict=True)
        ]
        joined[name] = np.concatenate(columns)
    return joined


def summarise(episodes: Episodes, agents: tuple[str, ...] = ()) -> dict[str, Any]:
    """The figures of a validation or a test. One invalid episode leaves the mean undefined."""
    summary: dict[str, Any] = {
        "return_mean": float(episodes.returns.mean()),
        "return_std": float(episodes.returns.std()),
    }
    for agent, returns in zip(agents, episodes.agent_returns.T, strict=False):
        summary[f"return_mean/{agent}"] = float(returns.mean())
    return summary | _rates(episodes)


def training_metrics(episodes: Episodes) -> dict[str, Any]:
    """What every algorithm reports of its training episodes."""
    valid = episodes.returns[np.isfinite(episodes.returns)]
    valid = valid if len(valid) else np.array([np.nan])
    figures = {"return_min": valid.min(), "return_mean": valid.mean(), "return_max": valid.max()}
    metrics = {f"train/{name}": value for name, value in (figures | _rates(episodes)).items()}
    return {"steps": int(episodes.lengths.sum()), **metrics}


def round_metrics(episodes: Episodes, steps: int) -> dict[str, Any]:
    """Return the metrics of a round of so many steps, in which these episodes have ended."""
    return training_metrics(episodes) | {"steps": steps, "train/episodes": len(episodes.lengths)}


def with_last_returns(metrics: dict[str, Any], last_row: dict[str, Any]) -> dict[str, Any]:
    """Let a round in which no episode has ended repeat the returns of the last ones that did."""
    if metrics.get("train/episodes") != 0:
        return metrics
    figures = ("train/return_", "train/success_rate")
    return metrics | {key: value for key, value in last_row.items() if key.startswith(figures)}


def _rates(episodes: Episodes) -> dict[str, Any]:
    if not len(episodes.lengths):
        return {}
    counts = episodes.counts or {}
    rates: dict[str, Any] = {
        name: float(count.mean())
        for name, count in counts.items()
        if not name.startswith(info_totals.PREFIX)
    }
    if not np.isnan(episodes.success).all():
        rates["success_rate"] = float(np.nan_to_num(episodes.success).mean())
    if invalid := int(np.isnan(episodes.returns).sum()):
        rates["invalid_episodes"] = invalid
    return rates | info_totals.figures(counts)
