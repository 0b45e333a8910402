"""A run's metrics as series, and the plain facts that a diagnosis reads from them."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies import storage

Row = dict[str, Any]

END_SHARE = 0.25  # of a run's steps, that make its beginning or its end
ROUNDING = 1e-9  # A difference below this share of a number is none.
# The keys of `env.shaping` that can change which policy is best, with the values that leave it.
UNSHAPED = {
    "max_steps": None,
    "patience": None,
    "reward_min": None,
    "reward_max": None,
    "reward_offset": 0,
}


class Series(NamedTuple):
    """The finite values of one metric, and the steps at which they were logged."""

    steps: np.ndarray
    values: np.ndarray

    def since(self, steps: float) -> np.ndarray:
        """Return the values from so many steps on."""
        later: np.ndarray = self.values[self.steps >= steps]
        return later


NO_SERIES = Series(np.zeros(0), np.zeros(0))


class Level(NamedTuple):
    """A mean return, and its standard error."""

    mean: float
    error: float

    def exceeds(self, other: "Level", errors: float) -> bool:
        """Return whether it lies above another by more than so many standard errors."""
        margin = errors * math.hypot(self.error, other.error) + ROUNDING * abs(other.mean)
        return self.mean - other.mean > margin


def series_of(rows: Sequence[Row]) -> dict[str, Series]:
    """Return each metric that is a number, in the order in which they first appear."""
    steps = np.array([row["steps"] for row in rows], dtype=float)
    names: Row = {}
    for row in rows:
        names |= row
    series = {}
    for name in names.keys() - {"iteration", "steps"}:
        try:
            values = np.array([row.get(name) for row in rows], dtype=float).reshape(len(rows))
        except (TypeError, ValueError):  # An algorithm of the user's may log anything.
            continue
        finite = np.isfinite(values)
        series[name] = Series(steps[finite], values[finite])
    return {name: series[name] for name in names if name in series}


class History:
    """What a run has logged so far. `config` has its settings by dotted key."""

    def __init__(
        self, rows: Sequence[Row], record: dict[str, Any], config: dict[str, Any], policy_file: Path
    ) -> None:
        self.series = series_of(rows)
        self.config = config
        self.iterations = len(rows)
        self.steps = rows[-1]["steps"] if rows else 0
        self.end_begins = (1 - END_SHARE) * self.steps
        self._initial = record.get("initial_validation") or {}
        self._policy_file = policy_file
        # Evolution may begin with short episodes, whose returns say nothing about longer ones.
        doublings = config.get("algo.double_steps_at") or []
        firsts = [rows[generation]["steps"] for generation in doublings if generation < len(rows)]
        self.present_length_from = max(firsts, default=0)
        self.full_length_from = (
            self.present_length_from if len(firsts) == len(doublings) else math.inf
        )

    def __getitem__(self, name: str) -> Series:
        return self.series.get(name, NO_SERIES)

    def at_the_end(self, name: str) -> float:
        """Return a metric's median over the end of the run, or NaN if it has no value there."""
        values = self[name].since(self.end_begins)
        return float(np.median(values)) if len(values) else math.nan

    @functools.cached_property
    def validations(self) -> list[Level]:
        """The validations that met no NaN, in their order."""
        means, deviations = self["eval/return_mean"].values, self["eval/return_std"].values
        if len(deviations) != len(means):
            return []
        return list(map(self._level, means.tolist(), deviations.tolist()))

    @property
    def untrained(self) -> Level | None:
        """The validation of the policy before training, if the run has one."""
        mean, deviation = self._initial.get("return_mean"), self._initial.get("return_std")
        return None if mean is None or deviation is None else self._level(mean, deviation)

    @property
    def shaping(self) -> list[str]:
        """The settings by which the task of training differs from the real one, as `key=value`."""
        neutral = {f"env.shaping.{name}": value for name, value in UNSHAPED.items()}
        changed = [key for key, value in neutral.items() if self.config.get(key, value) != value]
        return [f"{key}={self.config[key]}" for key in changed]

    def last_validations(self, least: int) -> list[Level]:
        """Return the validations of the run's end, and earlier ones if those are too few."""
        at_the_end = len(self["eval/return_mean"].since(self.end_begins))
        return self.validations[-max(at_the_end, least) :]

    @functools.cached_property
    def returns(self) -> Series:
        """The mean training returns at the episodes' present length, without repeated rows."""
        steps, values = self["train/return_mean"]
        rounds = self["train/episodes"]
        fresh = ~np.isin(steps, rounds.steps[rounds.values == 0])
        kept = fresh & (steps >= self.present_length_from)
        return Series(steps[kept], values[kept])

    def training(self, first: float, last: float) -> Level | None:
        """Return the mean training return between two counts of steps, if there is one."""
        steps, values = self.returns
        chosen = values[(steps >= first) & (steps <= last)]
        if not len(chosen) or len(values) < 2:
            return None
        # A trend hardly enters the differences between neighbouring rows, so they show the noise.
        variance = np.square(np.diff(values)).mean() / 2
        return Level(float(chosen.mean()), math.sqrt(variance / len(chosen)))

    def early_training(self) -> Level | None:
        """Return the mean training return over the beginning of `returns`."""
        first = self.present_length_from
        return self.training(first, first + END_SHARE * (self.steps - first))

    @functools.cached_property
    def continuous_actions(self) -> float | None:
        """How many continuous numbers one agent's action has, or None if that is not known."""
        try:
            space = spaces.from_json(storage.read(self._policy_file).spec["action_space"])
        except (InputError, KeyError):
            return None
        parts = [leaf for _, leaf in spaces.leaves(space)]  # A team has one for each agent.
        return float(np.mean([math.prod(p.shape) if isinstance(p, Box) else 0 for p in parts]))

    def _level(self, mean: float, deviation: float) -> Level:
        return Level(mean, deviation / math.sqrt(self.config["eval.validation_episodes"]))
