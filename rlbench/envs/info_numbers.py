"""Picking the numbers out of an environment's `info`, so that they can be logged.

A flag counts as 0 or 1, and the keys of nested dicts are joined by dots. All else is passed over.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# A float64 column for each name, with a row for each lane. NaN stands where a lane gave none.
InfoNumbers = dict[str, np.ndarray]

# What rlbench reads for another purpose, and the bookkeeping of libraries. `episode` is that of
# RecordEpisodeStatistics, whose wall time would make the rows of equal runs differ.
_NOT_LOGGED = frozenset(
    [
        *("is_success", "action_mask", "action_masks", "final_obs", "final_info"),
        *("episode", "TimeLimit.truncated", "env_id", "players", "elapsed_step"),
    ]
)
_FLOATS = (float, np.floating)
_WHOLE_NUMBERS = (int, np.integer, np.bool_)
_LARGEST = 1e300  # Python's integers have no bound, and a float has.


def of_instances(infos: Sequence[Mapping[Any, Any]]) -> InfoNumbers | None:
    """Return the numbers in the infos of single environments, or None if there are none."""
    if not any(infos):
        return None
    columns: dict[str, list[Any]] = {}
    for row, info in enumerate(infos):
        _collect(info, "", columns, row, len(infos))
    return {name: np.array(column, np.float64) for name, column in columns.items()} or None


def of_vector(info: Mapping[Any, Any], lanes: int) -> InfoNumbers | None:
    """Return the numbers in a VectorEnv's info. Its `_name` says which lanes have a `name`."""
    numbers: InfoNumbers = {}
    for key, value in info.items():
        if key in _NOT_LOGGED or not isinstance(key, str) or key.startswith("_"):
            continue
        if isinstance(value, dict):
            inner = of_vector(value, lanes) or {}
            numbers |= {f"{key}.{name}": column for name, column in inner.items()}
        elif (column := _as_column(value, lanes)) is not None:
            given = info.get(f"_{key}")
            if isinstance(given, np.ndarray) and given.shape == column.shape:
                column = np.where(given, column, np.nan)
            numbers[key] = column
    return numbers or None


def with_final(numbers: InfoNumbers | None, final: Any, ended: np.ndarray) -> InfoNumbers | None:
    """Return the numbers of a step in which a VectorEnv has also reset the lanes that ended.

    If it gives a `final` info, that is their step's, and their `numbers` are their reset's.
    """
    if final is None:
        return numbers
    if isinstance(final, Mapping):
        last = of_vector(final, len(ended))
    else:
        last = of_instances([own if isinstance(own, Mapping) else {} for own in final])
    numbers, last = numbers or {}, last or {}
    return {
        name: np.where(ended, last.get(name, np.nan), numbers.get(name, np.nan))
        for name in numbers | last
    } or None


def with_same_names(parts: Sequence[InfoNumbers | None], sizes: Sequence[int]) -> list[InfoNumbers]:
    """Return the numbers of batches of these sizes, each with the names that any of them has."""
    names = [name for part in parts for name in part or ()]
    return [
        {name: np.full(size, np.nan) for name in names} | (part or {})
        for part, size in zip(parts, sizes, strict=True)
    ]


def of_first_lane(numbers: InfoNumbers | None) -> dict[str, float]:
    """Return the numbers that the first lane gave."""
    firsts = {name: float(column[0]) for name, column in (numbers or {}).items()}
    return {name: value for name, value in firsts.items() if not math.isnan(value)}


def _collect(
    info: Mapping[Any, Any], prefix: str, columns: dict[str, list[Any]], row: int, rows: int
) -> None:
    """Enter one info's numbers in a row of the columns."""
    for key, value in info.items():
        if key in _NOT_LOGGED:
            continue
        if not isinstance(value, _FLOATS):
            if isinstance(value, dict):
                _collect(value, f"{prefix}{key}.", columns, row, rows)
                continue
            if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biuf":
                value = float(value.item())
            elif not isinstance(value, _WHOLE_NUMBERS) or abs(int(value)) > _LARGEST:
                continue
        name = f"{prefix}{key}"
        if name not in columns:
            columns[name] = [math.nan] * rows
        columns[name][row] = value


def _as_column(value: Any, lanes: int) -> np.ndarray | None:
    """Return a value as one number for each lane, or None if it is anything else."""
    if isinstance(value, list) and all(isinstance(v, _FLOATS + _WHOLE_NUMBERS) for v in value):
        value = np.array(value)
    if isinstance(value, np.ndarray) and value.size == lanes and value.dtype.kind in "biuf":
        return value.astype(np.float64).reshape(lanes)
    return None
