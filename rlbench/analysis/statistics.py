"""Statistics over seeds, after Agarwal et al. (2021). Intervals are 95% percentile bootstraps."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000
BATCH = 500_000  # resampled values in memory at once
GRID = 120  # points on a curve
ENOUGH_SEEDS = 5  # with fewer, a bootstrap interval is far too narrow
AGGREGATES = ("IQM", "median", "mean", "optimality gap")


class Estimate(NamedTuple):
    """A statistic, and the ends of its interval."""

    value: Any
    low: Any  # NaN with a single seed, as is `high`
    high: Any


class Curve(NamedTuple):
    """A run's returns against its steps or seconds. Each holds until the next."""

    costs: np.ndarray
    returns: np.ndarray


def _beats(first: np.ndarray, second: np.ndarray, axis: int = -1) -> Any:
    """Return Mann and Whitney's U, as a share of all pairs."""
    n = first.shape[axis]
    m = second.shape[axis]
    ranks = stats.rankdata(np.concatenate([first, second], axis=-1), axis=-1)
    return (ranks[..., :n].sum(axis=-1) - n * (n + 1) / 2) / (n * m)


def _estimate(samples: tuple[np.ndarray, ...], statistic: Any, resamples: int) -> Estimate:
    """Each sample is redrawn from itself alone, which makes the bootstrap a stratified one."""
    value = statistic(*samples)
    if min(sample.shape[-1] for sample in samples) < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    batch = max(BATCH // sum(sample.size for sample in samples), 1)
    result = stats.bootstrap(
        samples,
        statistic,
        n_resamples=resamples,
        batch=batch,
        axis=-1,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return Estimate(value, *result.confidence_interval)


def iqm_interval(values: np.ndarray) -> Estimate:
    """Return the interquartile mean: that of what is left once a quarter is cut from each end.

    It is over the last axis, which runs through the seeds. NaN if a value is, or if there is none.
    """
    if not values.size or np.isnan(values).any():
        return Estimate(np.nan, np.nan, np.nan)
    ranked = np.sort(values)
    seeds = values.shape[-1]
    cut = seeds // 4
    value = ranked[..., cut : seeds - cut].mean(axis=-1)
    if seeds < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    resampled = np.sort(ranked @ _kept_counts(seeds)) / (seeds - 2 * cut)
    tail = RESAMPLES // 40  # 2.5%
    return Estimate(value, resampled[..., tail], resampled[..., -1 - tail])


@functools.lru_cache(maxsize=32)
def _kept_counts(seeds: int) -> np.ndarray:
    """Return how often the value of each rank enters the IQM of each resample.

    That depends on no value, so each of a report's thousands of intervals is one product.
    """
    ranks = np.sort(np.random.default_rng(0).integers(seeds, size=(RESAMPLES, seeds)))
    kept = ranks[:, seeds // 4 : seeds - seeds // 4]
    return np.array([np.bincount(row, minlength=seeds) for row in kept], dtype=float).T


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Return the chance that a first score is above a second. A tie counts half."""
    return improvement_over_tasks([first], [second])


def improvement_over_tasks(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> Estimate:
    """Return the mean over tasks of the probability of improvement."""

    def mean_chance(*samples: np.ndarray, axis: int = -1) -> Any:
        return np.mean(list(map(_beats, samples[: len(first)], samples[len(first) :])), axis=0)

    return _estimate((*first, *second), mean_chance, RESAMPLES)


def aggregates(tasks: Sequence[np.ndarray]) -> Estimate:
    """Return each of `AGGREGATES`, from every task's normalised scores. Tasks weigh the same."""

    def all_four(*scores: np.ndarray, axis: int = -1) -> np.ndarray:
        means = [task.mean(axis) for task in scores]
        gaps = [np.maximum(1 - task, 0).mean(axis) for task in scores]
        return np.array(
            [_pooled_iqm(scores), np.median(means, 0), np.mean(means, 0), np.mean(gaps, 0)]
        )

    return _estimate(tuple(tasks), all_four, RESAMPLES)


def _pooled_iqm(tasks: Sequence[np.ndarray]) -> Any:
    """Return the IQM of all runs together, in which a task with more seeds weighs no more."""
    scores = np.concatenate(tasks, axis=-1)
    seeds = [task.shape[-1] for task in tasks]
    order = scores.argsort(axis=-1)
    cut = sum(seeds) // 4 / sum(seeds)
    weights = (1 / np.repeat(seeds, seeds) / len(tasks))[order]
    ends = weights.cumsum(axis=-1)
    kept = ends.clip(cut, 1 - cut) - (ends - weights).clip(cut, 1 - cut)
    return np.average(np.take_along_axis(scores, order, -1), axis=-1, weights=kept)


def profile(tasks: Sequence[np.ndarray], thresholds: np.ndarray) -> Estimate:
    """Return the share of runs that score above each threshold, as a mean over tasks."""

    def shares(*scores: np.ndarray, axis: int = -1) -> Any:
        return np.mean([np.less.outer(thresholds, task).mean(axis) for task in scores], axis=0)

    return _estimate(tuple(tasks), shares, RESAMPLES // 4)


def common_curve(curves: Sequence[Curve]) -> tuple[np.ndarray, Estimate]:
    """Return a grid of costs from when all curves have begun, and their IQM at each."""
    start = max(x[0] for x, _ in curves)
    end = max(x[-1] for x, _ in curves)
    grid = np.unique(np.concatenate([x[x >= start] for x, _ in curves]))
    if len(grid) > GRID:
        # Half is spaced for a logarithmic axis, and half for a linear one.
        first = grid[grid > 0][0]
        halves = [space(first, end, GRID // 2) for space in (np.geomspace, np.linspace)]
        grid = np.union1d(start, np.clip(halves, first, end))
    held = [y[np.searchsorted(x, grid, side="right") - 1] for x, y in curves]
    return grid, iqm_interval(np.stack(held, axis=-1))


def time_to_target(x: np.ndarray, y: np.ndarray, target: float) -> float:
    """Return the first x at which y reaches the target, or infinity."""
    return float(x[y >= target].min(initial=np.inf))
