"""`env.tasks`: several variants of an environment behind one BatchEnv."""

from collections.abc import Sequence

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, BatchEnv, Step


class Variants:
    """An episode's seed picks its variant, so consecutive seeds go through all in turn."""

    def __init__(self, envs: Sequence[BatchEnv]) -> None:
        self.envs = envs

    def reset(self, seeds: np.ndarray) -> Batch:
        self.variant = seeds % len(self.envs)
        self.inner_lane = np.empty(len(seeds), dtype=np.int64)
        groups = self._groups(np.arange(len(seeds)))
        for _, rows in groups:
            self.inner_lane[rows] = np.arange(len(rows))
        return _merge([env.reset(seeds[rows]) for env, rows in groups], groups)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        groups = self._groups(lanes)
        steps = [env.step(actions[rows], self.inner_lane[lanes[rows]]) for env, rows in groups]
        if any(step.success is not None for step in steps):
            steps = [
                s._replace(success=np.zeros_like(s.terminated)) if s.success is None else s
                for s in steps
            ]
        fields = zip(*steps, strict=True)
        return Step(*(None if parts[0] is None else _merge(parts, groups) for parts in fields))  # type: ignore[arg-type]

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _groups(self, lanes: np.ndarray) -> list[tuple[BatchEnv, np.ndarray]]:
        rows = [np.flatnonzero(self.variant[lanes] == index) for index in range(len(self.envs))]
        return [(env, mine) for env, mine in zip(self.envs, rows, strict=True) if len(mine)]


def _merge(parts: Sequence[Batch], groups: list[tuple[BatchEnv, np.ndarray]]) -> Batch:
    order = np.argsort(np.concatenate([rows for _, rows in groups]))
    return spaces.take(spaces.concatenate(parts), order)
