"""The `env` group: what to build, and on which backend."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, Self

import gymnasium

from rlbench import registry
from rlbench.settings import Count, Natural, NonNegative, Positive, Schema


@dataclass(frozen=True)
class ShapingSettings(Schema):
    """Changes to rewards and episodes that apply in training alone."""

    reward_scale: Positive
    reward_offset: float
    reward_min: float | None
    reward_max: float | None
    max_steps: Count | None
    patience: Count | None
    min_progress: NonNegative
    cut_step_reward: float
    fitness: Literal["mean", "median", "min"]
    curriculum_steps: Count | None


@dataclass(frozen=True)
class EnvSettings(Schema):
    """An environment, as the keys of `env` in conf/config.yaml describe it."""

    name: str
    id: str | None
    entry_point: str | None
    api: Literal["gymnasium", "pettingzoo"]
    backend: Literal["auto", "native", "envpool", "vector", "gymnasium", "pettingzoo"]
    kwargs: dict[str, Any]
    wrappers: list[str | dict[str, Any]]
    max_steps: Count | None
    tasks: list[dict[str, Any]]
    max_instances: Count | None
    reuse: bool
    lanes_per_task: Count | None
    one_sided_actions: list[Natural]
    common_reward: bool
    shaping: ShapingSettings
    native: str | None
    descriptors: str | None

    def reference(self) -> Self:
        """The environment of the final test: Gymnasium's single one, where there is one."""
        if self.is_own or self.backend == self.api or registry.task(self.id).suite:
            return self
        if self.backend == "vector":
            spec = gymnasium.registry.get((self.id or "").rpartition(":")[2])
            if self.entry_point or (spec and spec.entry_point is None):
                return self
        return dataclasses.replace(self, backend=self.api, lanes_per_task=None)

    def after(self, steps: int) -> Self:
        """The environment to train on after so many steps, which a curriculum makes easier."""
        if steps >= (length := self.shaping.curriculum_steps or 0):
            return self
        return dataclasses.replace(self, kwargs=self.kwargs | {"progress": steps / length})

    @property
    def is_own(self) -> bool:
        """Whether its simulator is its own reference."""
        alone = self.native is not None and self.id is None and self.entry_point is None
        return alone or (self.id or "").startswith(registry.OWN_TASKS)

    @property
    def own_tasks(self) -> list[dict[str, Any]]:
        """Its `tasks`, or else the built-in ones that `kwargs` leave open, or else a plain one."""
        given = {key for key, value in self.kwargs.items() if value is not None}
        built_in = [task for task in registry.task(self.id).tasks if given.isdisjoint(task)]
        return self.tasks or built_in or [{}]

    @property
    def variants(self) -> list[dict[str, Any]]:
        """The constructor's arguments for each task."""
        return [self.kwargs | task for task in self.own_tasks]
