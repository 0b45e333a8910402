"""Several batches behind one BatchEnv, for backends that play one variant in a batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlbench.envs import info_numbers, spaces
from rlbench.envs.batch import Batch, Continuity, Snapshot, Step

LANE_ARRAYS = ("cohort", "variant", "inner_lane")
MANY_LANES = 16  # With so many for each variant, one more makes no difference worth a batch.


class Cohorts:
    """Gives a batch of their own to the lanes that start together on one variant.

    A lane's first seed picks its variant, so consecutive seeds go through all of them in turn. It
    keeps its batch and its variant when it restarts, since a batch for each lane would be slow.
    Only the lanes that are left over when each variant has an equal share take them by each
    episode's seed. A VectorEnv with a fixed number of lanes is built as often as it takes.
    """

    def __init__(self, builders: Sequence[Callable[[], Any]], continuity: Continuity) -> None:
        self.builders = builders
        self.continuity = continuity
        self.batches: dict[int, Any] = {}  # by the cohort's number

    def reset(self, seeds: np.ndarray) -> Batch:
        self.close()
        self.cohort = np.full(len(seeds), -1)
        self.variant = np.zeros(len(seeds), dtype=np.int64)
        self.inner_lane = np.zeros(len(seeds), dtype=np.int64)
        return self._start(np.arange(len(seeds)), seeds)

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        share = len(self.cohort) // len(self.builders)
        left_over = lanes >= share * len(self.builders)
        if share >= MANY_LANES or not left_over.any():
            return self._restart_in_place(lanes, seeds)
        groups = _groups(left_over)
        parts = [
            (self._start if moves else self._restart_in_place)(lanes[rows], seeds[rows])
            for moves, rows in groups.items()
        ]
        return _merge(parts, groups)

    def _restart_in_place(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        inner, groups = self.inner_lane[lanes], _groups(self.cohort[lanes])
        parts = [self.batches[n].restart(inner[rows], seeds[rows]) for n, rows in groups.items()]
        return _merge(parts, groups)

    def _start(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        groups, observations = {}, []
        for variant, waiting in _groups(seeds % len(self.builders)).items():
            while len(waiting):
                number = int(self.cohort.max()) + 1
                self.batches[number] = batch = self.builders[variant]()
                room = (
                    batch.make_room(len(waiting)) if hasattr(batch, "make_room") else len(waiting)
                )
                rows, waiting = np.split(waiting, [room])
                self.cohort[lanes[rows]] = number
                self.variant[lanes[rows]] = variant
                self.inner_lane[lanes[rows]] = np.arange(len(rows))
                groups[number] = rows
                observations.append(batch.reset(seeds[rows]))
        for number in self.batches.keys() - set(self.cohort.tolist()):
            self.batches.pop(number).close()
        return _merge(observations, groups)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        inner = self.inner_lane[lanes]
        if len(self.batches) == 1:
            step: Step = next(iter(self.batches.values())).step(actions, inner)
            return step
        groups = _groups(self.cohort[lanes])
        steps = [self.batches[n].step(actions[rows], inner[rows]) for n, rows in groups.items()]
        for name in ("success", "idle"):  # Only some batches may have these flags.
            if any(getattr(step, name) is not None for step in steps):
                steps = [_with_flags(step, name) for step in steps]
        if any(step.info for step in steps):
            sizes = [len(rows) for rows in groups.values()]
            infos = info_numbers.with_same_names([step.info for step in steps], sizes)
            steps = [step._replace(info=info) for step, info in zip(steps, infos, strict=True)]
        fields = zip(*steps, strict=True)
        return Step._make(None if parts[0] is None else _merge(parts, groups) for parts in fields)

    def snapshot(self) -> Snapshot:
        """Return who plays where, and each batch's own snapshot under its cohort's number."""
        snapshot = {name: getattr(self, name).copy() for name in LANE_ARRAYS}
        for number, batch in self.batches.items():
            snapshot |= {f"{number}/{name}": array for name, array in batch.snapshot().items()}
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self.close()
        for name in LANE_ARRAYS:
            setattr(self, name, snapshot[name].copy())
        for number, lanes in _groups(self.cohort).items():
            prefix = f"{number}/"
            own = {k.removeprefix(prefix): v for k, v in snapshot.items() if k.startswith(prefix)}
            self.batches[number] = self.builders[self.variant[lanes[0]]]()
            self.batches[number].restore(own)

    @property
    def allowed(self) -> np.ndarray | None:
        merged = None
        for number, batch in self.batches.items():
            if (own := getattr(batch, "allowed", None)) is not None:
                merged = (
                    np.ones((len(self.cohort), own.shape[1]), bool) if merged is None else merged
                )
                merged[self.cohort == number] = own[self.inner_lane[self.cohort == number]]
        return merged

    def close(self) -> None:
        while self.batches:
            self.batches.popitem()[1].close()


def _with_flags(step: Step, name: str) -> Step:
    unset: dict[str, Any] = {name: np.zeros_like(step.terminated)}
    return step._replace(**unset) if getattr(step, name) is None else step


def _groups(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that have each label."""
    return {label: np.flatnonzero(labels == label) for label in np.unique(labels).tolist()}


def _merge(parts: Sequence[Batch], groups: dict[int, np.ndarray]) -> Batch:
    if len(parts) == 1:
        return parts[0]
    return spaces.take(spaces.concatenate(parts), np.argsort(np.concatenate([*groups.values()])))
