"""Statistics over seeds, after Agarwal et al. (2021). Intervals are 95% percentile bootstraps."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000
GRID = 100  # points on a curve


class Estimate(NamedTuple):
    """A statistic, and the ends of its interval."""

    value: Any
    low: Any  # NaN with a single seed, as is `high`
    high: Any


def iqm(values: np.ndarray, axis: int = -1) -> Any:
    """The interquartile mean: of what is left once a quarter is cut from each end."""
    return stats.trim_mean(values, 0.25, axis=axis)


def _beats(first: np.ndarray, second: np.ndarray, axis: int = -1) -> Any:
    """Mann and Whitney's U, as a share of all pairs."""
    n, m = first.shape[axis], second.shape[axis]
    ranks = stats.rankdata(np.concatenate([first, second], axis=-1), axis=-1)
    return (ranks[..., :n].sum(axis=-1) - n * (n + 1) / 2) / (n * m)


def _estimate(samples: tuple[np.ndarray, ...], statistic: Any, resamples: int) -> Estimate:
    value = statistic(*samples)
    if min(sample.shape[-1] for sample in samples) < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    options = {"n_resamples": resamples, "batch": 100, "axis": -1, "method": "percentile"}
    result = stats.bootstrap(samples, statistic, rng=np.random.default_rng(0), **options)
    return Estimate(value, *result.confidence_interval)


def iqm_interval(values: np.ndarray) -> Estimate:
    """Over the last axis, which runs through the seeds."""
    return _estimate((values,), iqm, RESAMPLES if values.ndim == 1 else RESAMPLES // 4)


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a run of the first kind outscores one of the second. A tie counts half."""
    return _estimate((first, second), _beats, RESAMPLES)


def common_curve(curves: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, Estimate]:
    """The IQM of (x, y) curves, from when all have begun. Each holds a value till its next."""
    start, end = max(x[0] for x, _ in curves), max(x[-1] for x, _ in curves)
    grid = np.unique(np.concatenate([x[x >= start] for x, _ in curves]))
    if len(grid) > GRID:
        grid = np.geomspace(max(start, 1e-9), end, GRID).clip(start, end)
    held = [y[np.searchsorted(x, grid, side="right") - 1] for x, y in curves]
    return grid, iqm_interval(np.stack(held, axis=-1))


def time_to_target(x: np.ndarray, y: np.ndarray, target: float) -> float:
    """The first x at which y reaches the target, or infinity."""
    return float(x[y >= target].min(initial=np.inf))
